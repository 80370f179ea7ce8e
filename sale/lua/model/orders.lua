-- Stored orders.
--
-- BUYER        the buyer's first order
-- BUYER \t ID  a later one
--
-- Most buyers in a flash sale order once. Keeping that order under the buyer's name
-- answers "is this a replay?" and "what has this buyer had?" with one field.
--
-- A record is: state, revision, created, hold, id, terms, and then details if it has any.
local decode_terms = require('sale.model.terms')
local items = require('sale.model.items')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local RECORD, AFTER_REVISION, ID_AT = '<c1I3I6I5sI2c0', 5, 16

local orders = {
  HELD = 'h',
  SOLD = 's',
  CANCELLED = 'c',
  EXPIRED = 'e',
  REFUND_DUE = 'd',
  REFUNDED = 'r',
  REPAID = 'p',
  RECORD = RECORD,
  decode = false,
}

function orders.decode(buyer, field, record)
  local state, revision, created, hold, _, text, details_at = struct.unpack(RECORD, record)
  return {
    buyer = buyer,
    field = field,
    record = record,
    state = state,
    revision = revision,
    deadline = created + hold,
    terms = decode_terms(text),
    details = details_at <= #record and require('sale.model.details').decode(record, details_at),
  }
end

-- Returns the parts of a record before and after its id.
function orders.around_id(record)
  local _, after = struct.unpack('s', record, ID_AT)
  return string.sub(record, 1, ID_AT - 1), string.sub(record, after - 1)
end

-- Returns the order in a field, or false.
function orders.at(buyer, field)
  local order = shard.orders[field]
  local record = not order and store.get(field)
  if record then
    order = orders.decode(buyer, field, record)
    shard.orders[field] = order
  end
  return order or false
end

-- Returns the field that holds an order, if Redis has it.
function orders.field(buyer, id)
  local first = store.get(buyer)
  if first and struct.unpack('s', first, ID_AT) == id then
    return buyer
  end
  return buyer .. '\t' .. id
end

-- Returns an order or false; or nil and a refusal that asks Go to fetch it from SQL.
function orders.find(buyer, id, field)
  field = field or orders.field(buyer, id)
  local order = orders.at(buyer, field)
  if order or not shard.has_retired then
    return order
  end
  local record, refusal = require('sale.model.archive').recall(field)
  return record and orders.decode(buyer, field, record), refusal
end

-- Stores an order's next revision, and emits an event of a kind.
function orders.save(order, kind, state)
  order.state, order.revision = state, order.revision + 1
  local record = state .. struct.pack('<I3', order.revision) .. string.sub(order.record, AFTER_REVISION)
  order.record, shard.orders[order.field] = record, order
  store.put(order.field, record)
  shard.emit(kind, order.buyer, record)
end

-- Moves all the units that an order takes, as items.move does.
function orders.move(order, to_held, to_sold)
  local lines, details = order.terms, order.details
  if details and details.uses ~= '' then
    lines = require('sale.model.uses').demand(lines, details.uses)
  end
  items.move(lines, to_held, to_sold)
end

-- Gives back all that a hold took.
function orders.release(order)
  orders.move(order, -1, 0)
  shard.holds = shard.holds - 1
  if shard.limited then
    require('sale.model.limits').give_back(order, order.terms)
  end
  if order.terms.amounts then
    require('sale.model.balances').release(order.buyer, order.terms.amounts)
  end
end

-- Expires an overdue hold, so that no answer depends on when the sweep comes.
function orders.expire_if_due(order)
  if order.state == 'h' and order.deadline <= shard.now then
    orders.release(order)
    orders.save(order, 'expired', orders.EXPIRED)
  end
end

return orders
