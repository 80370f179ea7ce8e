-- Stored orders, and what a buyer's limits count.
--
-- BUYER            the buyer's first order
-- BUYER \t ID      a later one, without the id in its record
-- \tu:BUYER        units that later orders count towards limits
-- \tu:BUYER \t SKU the same for one item
--
-- A record is: state revision,created,hold \t terms \t refunded \t id
-- The state is h held, s sold, c cancelled, e expired, d refund due or r refunded.
--
-- Most buyers order once. Keeping that order under the buyer's name answers
-- "is this a replay?" and "what has this buyer had?" with one field.
local items = require('sale.items')
local sale = require('sale.sale')
local store = require('sale.store')

local orders = {}

function orders.parse(buyer, field, record)
  local state, revision, times, created, hold, terms, refunded, id =
    string.match(record, '^(%a)(%d+),((%d+),(%d+))\t([^\t]*)\t([^\t]*)\t(.*)$')
  return {
    buyer = buyer,
    field = field,
    state = state,
    revision = revision + 0,
    times = times,
    deadline = created + hold,
    terms = items.terms(terms),
    refunded = refunded,
    id = id,
  }
end

-- Returns the field that holds, or would hold, an order.
function orders.field(buyer, id)
  local first = store.get(buyer)
  if not first or string.sub(first, -#id - 1) == '\t' .. id then
    return buyer
  end
  return buyer .. '\t' .. id
end

function orders.at(buyer, field)
  local record = store.get(field)
  return record and orders.parse(buyer, field, record)
end

function orders.find(buyer, id)
  return orders.at(buyer, orders.field(buyer, id))
end

function orders.save(order, state)
  order.state, order.revision = state, order.revision + 1
  sale.record(
    order.field,
    string.format('%s%d,%s\t', state, order.revision, order.times)
      .. (order.terms.text .. '\t' .. order.refunded .. '\t' .. order.id)
  )
end

function orders.is_overdue(order)
  return order.state == 'h' and order.deadline <= sale.now
end

-- Returns the units of a line that an order counts towards limits.
function orders.counted(order, line)
  if order.state ~= 'h' and order.state ~= 's' and order.state ~= 'r' then
    return 0
  elseif order.refunded == '' then
    return line.quantity
  end
  order.refunds = order.refunds or require('sale.tally').parse(order.refunded)
  return line.quantity - (order.refunds['r' .. line.sku] or 0)
end

local function usage_field(buyer, sku)
  return sku and '\tu:' .. buyer .. '\t' .. sku or '\tu:' .. buyer
end

-- Returns what later orders count, of one item or of all.
function orders.later_usage(buyer, sku)
  return (store.get(usage_field(buyer, sku)) or 0) + 0
end

function orders.want_usage(buyer, terms)
  store.want(usage_field(buyer))
  for i = 1, #terms do
    store.want(usage_field(buyer, terms[i].sku))
  end
end

-- Returns what all of a buyer's orders count, of one item or of all.
function orders.usage(buyer, sku)
  local units = orders.later_usage(buyer, sku)
  local first = orders.at(buyer, buyer)
  for _, line in ipairs(first.terms) do
    if not sku or line.sku == sku then
      units = units + orders.counted(first, line)
    end
  end
  return units
end

local function add_usage(field, units)
  store.put_derived(field, string.format('%d', (store.get(field) or 0) + units))
end

-- Adds an order's lines to its buyer's usage, or takes them off.
function orders.count(buyer, field, lines, sign)
  if field == buyer then
    return
  end
  local units = 0
  for i = 1, #lines do
    add_usage(usage_field(buyer, lines[i].sku), sign * lines[i].quantity)
    units = units + lines[i].quantity
  end
  add_usage(usage_field(buyer), sign * units)
end

-- Ends a hold as cancelled or expired, and gives back all that it took.
function orders.release(order, state)
  items.move(order.terms, 'held', 'available')
  orders.count(order.buyer, order.field, order.terms, -1)
  if order.terms.amounts then
    require('sale.balances').settle(order.buyer, order.terms.amounts, 1, 0)
  end
  orders.save(order, state)
end

-- Expires an overdue hold, so that no answer depends on when the sweep comes.
function orders.current(order)
  if order and orders.is_overdue(order) then
    orders.release(order, 'e')
  end
  return order
end

-- Answers a request for an order that exists.
function orders.replay(order, terms)
  if order.terms.text == '' then
    return 'cancelled'
  elseif order.terms ~= terms then
    return 'id_conflict'
  end
  orders.current(order)
  return '=' .. store.get(order.field)
end

return orders
