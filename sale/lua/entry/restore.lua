-- Entry: one step of a rebuild. The steps are numbered, so one that is repeated
-- does nothing, and one that follows a lost step fails.
--
-- Arguments  identity, epoch, step number, its name, a packed array of its values, and the
--            id of the cursor that is being loaded. The values are:
--              begin     the cursor's sequence number and id
--              fields    field and value for each
--              items     the same, for items
--              append    the same, to be added to the ends of those fields
--              orders    buyer and record for each
--              finish    whether anything has retired
-- Reply      'ok', 'overtaken', or a problem as in shard.load
local holds = require('sale.model.holds')
local orders = require('sale.model.orders')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local LAST_STEP = '\tstep'

local steps = {}

function steps.fields(values)
  store.writes, store.write_count = values, #values
end

function steps.items(values)
  for i = 2, #values, 2 do
    local _, held, sold = struct.unpack('<i6i6i6', values[i])
    shard.held, shard.sold = shard.held + held, shard.sold + sold
  end
  steps.fields(values)
end

function steps.append(values)
  for i = 1, #values, 2 do
    store.want(values[i])
  end
  for i = 1, #values, 2 do
    store.put(values[i], (store.get(values[i]) or '') .. values[i + 1])
  end
end

-- Stores an order, and works out again what SQL does not keep: usage, lists and holds.
local function restore_order(buyer, record)
  local state, _, created, hold, id = struct.unpack(orders.RECORD, record)
  local field = store.get(buyer) and orders.field(buyer, id) or buyer
  if store.get(field) then
    return -- A scan may give an order twice.
  end
  local needs_terms = state == orders.HELD or (field ~= buyer and shard.limited)
  local order = needs_terms and orders.decode(buyer, field, record)
  if field ~= buyer and shard.limited then
    local usage = require('sale.model.usage')
    local charges = require('sale.model.coverage').charges(usage.counted_lines(order))
    usage.add(buyer, field, charges, usage.counted_at(order), 1)
  end
  if field ~= buyer and not shard.committed then
    require('sale.model.order_list').add(buyer, id)
  end
  if state == orders.HELD then
    holds.add(field, created + hold)
    shard.holds = shard.holds + 1
    require('sale.model.balances').count_held(order.terms.amounts or {}, 1)
  end
  store.put(field, record)
end

function steps.orders(values)
  shard.load_rules()
  for i = 1, #values, 2 do
    store.want(values[i])
    store.want(values[i] .. '\t' .. select(5, struct.unpack(orders.RECORD, values[i + 1])))
  end
  for i = 1, #values, 2 do
    restore_order(values[i], values[i + 1])
  end
  holds.save()
end

function steps.finish(values)
  shard.log.status, shard.log.has_retired = 'open', values[1]
  if string.find(store.get('\tsale'), '^2,redis%-only,') then
    store.delete('\tlog') -- it was there only to number the steps of an upgrade
  else
    shard.log.put()
  end
end

local function begin(identity, epoch, seq, id)
  local log = require('sale.model.log').load()
  if log.epoch >= epoch then
    return log.epoch == epoch and 'ok' or 'overtaken'
  end
  store.delete('\tlog')
  log.load()
  log.epoch, log.id, log.mark, log.mark_id = epoch, id, seq, id
  log.put()
  shard.load_head()
  shard.seq = seq
  shard.put_head()
  store.put('\tsale', identity)
  store.put(LAST_STEP, '0')
  redis.call('UNLINK', store.key)
  store.flush()
  return 'ok'
end

return function(keys, args, now_us)
  local identity, epoch, step, name, values = args[1], args[2] + 0, args[3] + 0, args[4], cmsgpack.unpack(args[5])
  shard.begin(keys[1], now_us)
  store.want(LAST_STEP)
  local problem = shard.load(identity)
  if name == 'begin' and (not problem or problem == 'missing') then
    return begin(identity, epoch, values[1], values[2])
  elseif problem then
    return problem
  end

  local last_step = store.get(LAST_STEP) + 0
  if not shard.log then
    return step == last_step and 'ok' or 'overtaken'
  elseif shard.log.epoch ~= epoch or shard.log.mark_id ~= args[6] or step > last_step + 1 then
    -- Two copies of the database can each fence the same epoch, so the cursor must be the same too.
    return 'overtaken'
  elseif step > last_step then
    steps[name](values)
    store.put(LAST_STEP, args[3])
    shard.put_head()
    store.flush()
  end
  return 'ok'
end
