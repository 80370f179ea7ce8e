-- The end of an order's record, which holds what most orders do not have.
local orders = require('sale.model.orders')

local FORMAT = '<I2c0I2c0I5I2c0I4c0I2c0I3sI4c0I6'

local EMPTY = string.rep('\0', 31)

local details = {}

function details.decode(record, at)
  local meta, keys, asked_hold, refunded, uses, original, amended_from, payment, charges, counted_at =
    struct.unpack(FORMAT, record, at)
  return {
    -- As the request gave them.
    meta = meta,
    keys = keys, -- pairs of name and value
    asked_hold = asked_hold,

    refunded = refunded, -- a tally
    uses = uses, -- see uses.lua
    original = original, -- the request's terms, once an amendment has replaced them
    amended_from = amended_from, -- the revision that the last amendment named
    payment = payment,
    charges = charges, -- see key_limits.lua
    counted_at = counted_at, -- when limits counted it, if that was after its creation
  }
end

-- Reads the options of a request, which are details or ''.
function details.from_options(options)
  return details.decode(options == '' and EMPTY or options, 1)
end

function details.encode(d)
  -- stylua: ignore
  local text = struct.pack(FORMAT, #d.meta, d.meta, #d.keys, d.keys, d.asked_hold, #d.refunded, d.refunded,
    #d.uses, d.uses, #d.original, d.original, d.amended_from, d.payment, #d.charges, d.charges, d.counted_at)
  return text == EMPTY and '' or text
end

-- Returns an order's details, which it gets if it had none.
function details.of(order)
  order.details = order.details or details.from_options('')
  return order.details
end

function details.created(order)
  return (select(3, struct.unpack(orders.RECORD, order.record)))
end

-- Like orders.save, for an order whose deadline, terms or details have changed too.
function details.save(order, kind, state)
  local _, revision, created, _, id = struct.unpack(orders.RECORD, order.record)
  local text = order.terms.text
  order.record = struct.pack(orders.RECORD, state, revision, created, order.deadline - created, id, #text, text)
    .. details.encode(details.of(order))
  orders.save(order, kind, state)
end

return details
