-- Confirm and cancel. Each gets the order, or false if there is none, and answers with its record.
local answers = require('sale.operations.answers')
local orders = require('sale.model.orders')
local shard = require('sale.model.shard')

local REFUSED, DONE, REPLAYED = answers.REFUSED, answers.DONE, answers.REPLAYED

local settle = { confirm = false, cancel = false }

-- The payment is its id, or ''. See late_payment.lua for other_shards.
function settle.confirm(order, payment, other_shards)
  if not order then
    return REFUSED, 'unknown_order'
  elseif order.state == orders.CANCELLED then
    return REFUSED, 'cancelled'
  elseif order.state ~= orders.HELD and order.state ~= orders.EXPIRED then
    return require('sale.operations.payments').repeated(order, payment)
  elseif shard.backlog_full then
    return REFUSED, 'backlog_full'
  elseif order.state == orders.EXPIRED or order.deadline <= shard.now then
    return require('sale.operations.late_payment')(order, payment, other_shards ~= '')
  end

  local refusal = order.terms.amounts and require('sale.model.balances').confirm(order.buyer, order.terms.amounts)
  if refusal then
    return REFUSED, refusal
  end
  orders.move(order, -1, 1)
  shard.holds = shard.holds - 1
  if payment == '' then
    orders.save(order, 'sold', orders.SOLD)
  else
    require('sale.operations.payments').save(order, payment, 'sold', orders.SOLD)
  end
  return DONE, order.record
end

function settle.cancel(order, buyer, id)
  if order and order.state == orders.CANCELLED then
    return REPLAYED, order.record
  elseif order and order.state ~= orders.HELD and order.state ~= orders.EXPIRED then
    return REFUSED, 'wrong_state\t' .. order.state
  elseif shard.backlog_full then
    return REFUSED, 'backlog_full'
  end
  order = order or require('sale.operations.block')(buyer, id)
  if order.state == orders.HELD then
    orders.release(order)
  end
  orders.save(order, 'cancelled', orders.CANCELLED)
  return DONE, order.record
end

return settle
