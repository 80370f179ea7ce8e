-- Answers a request for an order that exists.
local answers = require('sale.operations.answers')
local details = require('sale.model.details')
local orders = require('sale.model.orders')

local NO_TERMS = '\0'

return function(order, terms, options)
  if order.terms.text == NO_TERMS then
    return answers.REFUSED, 'cancelled' -- a cancel came first
  end
  local asked, stored = details.from_options(options), order.details or details.from_options('')
  local same_terms = terms.text == (stored.original ~= '' and stored.original or order.terms.text)
  local same_options = asked.meta == stored.meta and asked.keys == stored.keys and asked.asked_hold == stored.asked_hold
  if not same_terms or not same_options then
    return answers.REFUSED, 'id_conflict'
  end
  orders.expire_if_due(order)
  return answers.REPLAYED, order.record
end
