-- Entry: a batch of buyers' requests.
--
-- Arguments  identity; mode as in commit.lua; caller as in log.lua; then, packed, the
--            array of buyers, that of requests, and what Go has fetched, by request.
--            A request is an action, the order's id and two values:
--              order    terms, options
--              confirm  the payment's id; whether other shards may have stock
--              cancel
--              refund   its id, the request
--              grant    terms
--              extend   the hold
--              amend    terms, revision
--              repaid
-- Reply      packed: a problem as in shard.open; or see commit.lua. The answers are a
--            status and a value for each request. An order that is not refused has
--            the units left of each line after them.
local answers = require('sale.operations.answers')
local commit = require('sale.model.commit')
local decode_terms = require('sale.model.terms')
local guard = require('sale.entry.guard')
local items = require('sale.model.items')
local orders = require('sale.model.orders')
local place = require('sale.operations.place')
local settle = require('sale.operations.settle')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local ORDER, CONFIRM, CANCEL, REFUND, GRANT, EXTEND, AMEND = 1, 2, 3, 4, 5, 6, 7
local STRIDE = 4

-- Wants what the requests will read, in two rounds: the second needs the orders from the first.
local function prefetch(buyers, firsts, requests, count)
  local values, want, has_retired, changes = store.values, store.want, shard.has_retired, false
  for i = 1, count do
    local buyer, at = buyers[i], STRIDE * (i - 1)
    local action = requests[at + 1]
    if firsts[i] or has_retired or action ~= ORDER then
      values[buyer] = firsts[i]
      local field = orders.field(buyer, requests[at + 2])
      want(field)
      if shard.limited and action ~= CONFIRM then
        want('\tu:' .. buyer)
      end
      if action == ORDER and has_retired then
        require('sale.model.archive').want(field)
      elseif action == ORDER and not shard.committed then
        want('\tp:' .. buyer)
      end
      changes = changes or action ~= ORDER
    end
    if action == GRANT or (action == ORDER and requests[at + 3].amounts) then
      want('\tb:' .. buyer)
    end
  end
  for i = 1, changes and count or 0 do
    local buyer, at = buyers[i], STRIDE * (i - 1)
    local action = requests[at + 1]
    local order = action ~= ORDER and action ~= GRANT and orders.at(buyer, orders.field(buyer, requests[at + 2]))
    if order and action ~= CONFIRM and order.terms.amounts then
      want('\tb:' .. buyer)
    end
  end
end

local function change(action, buyer, id, first, second)
  if action == GRANT then
    return require('sale.operations.grant')(buyer, id, decode_terms(first))
  end
  local order, refusal = orders.find(buyer, id)
  if refusal then
    return answers.REFUSED, refusal
  elseif action == CONFIRM then
    return settle.confirm(order, first, second)
  elseif action == CANCEL then
    return settle.cancel(order, buyer, id)
  elseif action == REFUND then
    return require('sale.operations.refund')(order, id, first, second)
  elseif action == EXTEND then
    return require('sale.operations.amend').extend(order, first)
  elseif action == AMEND then
    return require('sale.operations.amend').replace(order, decode_terms(first), second)
  end
  return require('sale.operations.payments').mark_repaid(order)
end

local function run(buyers, firsts, requests, fetched, count, mode)
  prefetch(buyers, firsts, requests, count)
  local reply, size, loaded = { nil, nil, nil, nil, nil, nil, nil, nil }, 0, shard.items
  for i = 1, count do
    local at = STRIDE * (i - 1)
    if shard.committed and (fetched[i] or fetched[i - 1]) then
      require('sale.model.archive').supply(fetched[i] or '')
    end
    if requests[at + 1] == ORDER then
      local terms = requests[at + 3]
      local status, value = place(buyers[i], requests[at + 2], terms, requests[at + 4])
      reply[size + 1], reply[size + 2], size = status, status ~= answers.DONE and value or '', size + 2
      for line = 2, status ~= answers.REFUSED and #terms or 0, 2 do
        size = size + 1
        reply[size] = (loaded[terms[line - 1]] or items.get(terms[line - 1])).available
      end
    else
      reply[size + 1], reply[size + 2] = change(requests[at + 1], buyers[i], requests[at + 2], requests[at + 3], requests[at + 4])
      size = size + 2
    end
  end
  return commit(mode, reply)
end

return function(keys, args, now_us)
  shard.begin(keys[1], now_us)
  local buyers, requests, fetched = cmsgpack.unpack(args[4])
  local count = #buyers
  for at = 0, #requests - 1, STRIDE do
    if requests[at + 1] == ORDER then
      requests[at + 3] = decode_terms(requests[at + 3])
    end
  end
  local firsts = store.fetch_with(buyers)
  local problem = shard.open(args[1], args[3])
  if problem then
    return cmsgpack.pack(problem)
  end
  return guard(run, buyers, firsts, requests, fetched, count, args[2])
end
