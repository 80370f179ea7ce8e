-- Entry: a batch of buyers' requests.
--
-- Arguments  identity; mode as in finish.lua; caller as in log.lua; packed, the array of
--            buyers, that of groups, and what Go has fetched, by request; and the packed
--            array of ids. A group is consecutive requests that differ only in those. It
--            is their action, how many they are, and two values:
--              order    terms, options
--              confirm  the payment's id; whether other shards may have stock
--              cancel
--              refund   its id, the request
--              grant    terms
--              extend   the hold
--              amend    terms, revision
--              repaid
-- Reply      packed: a problem as in shard.open; or see finish.lua. The answers come in runs:
--            how many requests share it, their status and a value. Orders that are not
--            refused then have the units left of each line after the run. Go can work out
--            the record of a new one, so its value is ''.
local answers = require('sale.operations.answers')
local finish = require('sale.model.finish')
local decode_terms = require('sale.model.terms')
local guard = require('sale.entry.guard')
local items = require('sale.model.items')
local orders = require('sale.model.orders')
local place = require('sale.operations.place')
local settle = require('sale.operations.settle')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local ORDER, CONFIRM, CANCEL, REFUND, GRANT, EXTEND, AMEND = 1, 2, 3, 4, 5, 6, 7
local GROUP_SIZE = 4

-- Wants the order of a request whose buyer may have one, and what else that request will read.
local function want_order(batch, i, action)
  local buyer, first = batch.buyers[i], batch.firsts[i]
  store.values[buyer] = first
  local field = orders.field(buyer, batch.ids()[i])
  batch.fields[i] = first and field -- Without a first order, an earlier request may yet place one.
  store.want(field)
  if shard.limited and action ~= CONFIRM then
    store.want('\tu:' .. buyer)
  end
  if action == ORDER and shard.has_retired then
    require('sale.model.archive').want(field)
  elseif action == ORDER and not shard.committed then
    store.want('\tp:' .. buyer)
  end
end

-- Gathers the batch's reads into two more rounds: its orders, and then their items.
local function prefetch(batch, groups)
  local buyers, firsts, has_retired, last = batch.buyers, batch.firsts, shard.has_retired, 0
  local changes = {} -- the requests that change an order
  for at = 1, #groups, GROUP_SIZE do
    local action, first = groups[at], last + 1
    local has_amounts = action == GRANT or (action == ORDER and groups[at + 2].amounts)
    last = last + groups[at + 1]
    for i = first, last do
      if firsts[i] or has_retired or action ~= ORDER then
        want_order(batch, i, action)
        changes[#changes + 1] = action ~= ORDER and action ~= GRANT and batch.fields[i] and i or nil
      end
      if has_amounts then
        store.want('\tb:' .. buyers[i])
      end
    end
  end
  for _, i in ipairs(changes) do
    orders.at(buyers[i], batch.fields[i])
  end
end

local function change(batch, i, action, first, second)
  local buyer, id = batch.buyers[i], batch.ids()[i]
  if action == GRANT then
    return require('sale.operations.grant')(buyer, id, decode_terms(first))
  end
  local order, refusal = orders.find(buyer, id, batch.fields[i])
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

local function run(batch, groups, fetched, mode)
  prefetch(batch, groups)
  local reply, size, i = { nil, nil, nil, nil, nil, nil, nil, nil }, 0, 1
  for at = 1, #groups, GROUP_SIZE do
    local action, last, first, second = groups[at], i + groups[at + 1] - 1, groups[at + 2], groups[at + 3]
    while i <= last do
      if fetched[i] or fetched[i - 1] then
        require('sale.model.archive').supply(fetched[i] or '')
      end
      local count, status, value
      if action == ORDER then
        count, status, value = place(batch, i, last, first, second)
        value = status == answers.DONE and '' or value
      else
        count, status, value = 1, change(batch, i, action, first, second)
      end
      reply[size + 1], reply[size + 2], reply[size + 3] = count, status, value
      size, i = size + 3, i + count
      if action == ORDER and status ~= answers.REFUSED then
        for line = 1, #first - 1, 2 do
          size = size + 1
          reply[size] = (shard.items[first[line]] or items.get(first[line])).available
        end
      end
    end
  end
  return finish(mode, reply)
end

return function(keys, args, now_us)
  shard.begin(keys[1], now_us)
  local buyers, groups, fetched = cmsgpack.unpack(args[4])
  for at = 1, #groups, GROUP_SIZE do
    if groups[at] == ORDER then
      groups[at + 2] = decode_terms(groups[at + 2])
    end
  end
  local ids
  local batch = {
    buyers = buyers,
    firsts = store.fetch_with(buyers),
    fields = {},
    ids = function() -- Refused newcomers do not need them.
      ids = ids or cmsgpack.unpack(args[5])
      return ids
    end,
  }
  local problem = shard.open(args[1], args[3])
  if problem then
    return cmsgpack.pack(problem)
  end
  return guard(run, batch, groups, fetched, args[2])
end
