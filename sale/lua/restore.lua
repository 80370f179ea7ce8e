-- Entry: one step of a rebuild. The steps are numbered, so one that is repeated
-- does nothing, and one that follows a lost step fails.
--
-- Arguments  identity, epoch, step number, then one of
--              begin     the cursor's sequence number and id
--              fields    field and value for each
--              balances  buyer and tally for each
--              orders    buyer, id and record (without the id) for each, oldest first
--              finish
-- Reply      'ok', 'overtaken', or a problem as in sale.load
local sale = require('sale.sale')
local store = require('sale.store')

local LAST_STEP = '\tstep'

local steps = {}

function steps.fields(args)
  for i = 5, #args, 2 do
    store.put(args[i], args[i + 1])
  end
end

function steps.balances(args)
  local balances, tally = require('sale.balances'), require('sale.tally')
  for i = 5, #args, 2 do
    balances.want(args[i])
  end
  for i = 5, #args, 2 do
    local amounts, more = balances.of(args[i]), tally.parse(args[i + 1])
    tally.add(amounts, more[1], more[more[1]])
    balances.put(args[i], amounts)
  end
end

local function restore_later(buyer, id, record)
  local orders = require('sale.orders')
  local order = orders.parse(buyer, buyer .. '\t' .. id, record)
  local counted = {}
  for i, line in ipairs(order.terms) do
    counted[i] = { sku = line.sku, quantity = orders.counted(order, line) }
  end
  orders.count(buyer, order.field, counted, 1)
  store.put(order.field, record)
  return order.field
end

function steps.orders(args)
  local holds = require('sale.holds')
  for i = 5, #args, 3 do
    store.want(args[i])
  end
  for i = 5, #args, 3 do
    local field, record = args[i], args[i + 2]
    if store.get(field) then
      field = restore_later(field, args[i + 1], record)
    else
      store.put(field, record .. args[i + 1])
    end
    local created, hold = string.match(record, '^h%d+,(%d+),(%d+)')
    if created then
      holds.add(field, created + hold)
    end
  end
  sale.save_holds()
end

function steps.finish()
  sale.log.status = 'open'
  sale.log.put()
end

local function begin(identity, epoch, seq, id)
  local log = require('sale.log').load()
  if log.epoch >= epoch then
    return log.epoch == epoch and 'ok' or 'overtaken'
  end
  log.status, log.epoch, log.events, log.tail_events = 'loading', epoch, 0, 0
  log.id, log.tail, log.tail_id = id, seq, id
  sale.seq, sale.last_holds, sale.last_deadline, sale.next_deadline = seq, 0, 0, 0
  store.put(sale.IDENTITY, identity)
  store.put(LAST_STEP, '0')
  log.put()
  sale.put_head()
  redis.call('UNLINK', store.key)
  store.flush()
  return 'ok'
end

return function(keys, args, now_us)
  local identity, epoch, step, name = args[1], args[2] + 0, args[3] + 0, args[4]
  sale.begin(keys[1], now_us)
  store.want(LAST_STEP)
  local problem = sale.load(identity)
  if name == 'begin' and (not problem or problem == 'missing') then
    return begin(identity, epoch, args[5] + 0, args[6])
  elseif problem then
    return problem
  end

  local last_step = store.get(LAST_STEP) + 0
  if sale.log.epoch ~= epoch or step > last_step + 1 then
    return 'overtaken'
  elseif step > last_step then
    steps[name](args)
    store.put(LAST_STEP, args[3])
    sale.put_head()
    store.flush()
  end
  return 'ok'
end
