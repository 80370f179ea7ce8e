-- The id of an order's payment, and the return of one that came too late.
local answers = require('sale.operations.answers')
local details = require('sale.model.details')
local orders = require('sale.model.orders')
local shard = require('sale.model.shard')

local payments = {}

-- Saves an order with its payment.
function payments.save(order, payment, kind, state)
  details.of(order).payment = payment
  details.save(order, kind, state)
end

-- Answers a confirm of an order that has had one.
function payments.repeated(order, payment)
  local recorded = order.details and order.details.payment or ''
  if payment == '' or payment == recorded then
    return answers.REPLAYED, order.record
  elseif recorded ~= '' then
    return answers.REFUSED, 'already_paid\t' .. recorded
  elseif shard.backlog_full then
    return answers.REFUSED, 'backlog_full'
  end
  payments.save(order, payment, 'paid', order.state)
  return answers.DONE, order.record
end

function payments.mark_repaid(order)
  if not order then
    return answers.REFUSED, 'unknown_order'
  elseif order.state == orders.REPAID then
    return answers.REPLAYED, order.record
  elseif shard.backlog_full then
    return answers.REFUSED, 'backlog_full'
  end
  orders.expire_if_due(order)
  if order.state ~= orders.REFUND_DUE then
    return answers.REFUSED, 'wrong_state\t' .. order.state
  end
  orders.save(order, 'repaid', orders.REPAID)
  return answers.DONE, order.record
end

return payments
