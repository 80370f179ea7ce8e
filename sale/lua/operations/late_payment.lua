-- A payment after the hold has expired gets its order if that still fits, and is
-- otherwise due for a refund. While other shards may have the stock, a lack of it is
-- only a refusal, so that Go can fetch some and ask again.
local answers = require('sale.operations.answers')
local details = require('sale.model.details')
local find_extras = require('sale.model.extras')
local orders = require('sale.model.orders')
local payments = require('sale.operations.payments')
local rules = require('sale.model.rules')
local shard = require('sale.model.shard')

return function(order, payment, other_shards_may_help)
  orders.expire_if_due(order)
  local terms, stored = order.terms, details.of(order)
  local extras = find_extras(terms, nil, stored.uses)
  local purchase = { buyer = order.buyer, keys = stored.keys, returning = true, late = true }
  local refusal = rules.refusal(order.buyer, terms, extras, purchase)
  local code = refusal and string.match(refusal, '^[^\t]*')
  if code == 'retry' or code == 'fetch' or (code == 'sold_out' and other_shards_may_help) then
    return answers.REFUSED, refusal
  elseif refusal then
    payments.save(order, payment, 'refund_due', orders.REFUND_DUE)
    return answers.DONE, order.record
  end

  stored.charges = extras.charges and require('sale.model.limits').take(purchase, order.field, extras.charges) or ''
  stored.counted_at = shard.now
  orders.move(order, 0, 1)
  if terms.amounts then
    require('sale.model.balances').settle(order.buyer, terms.amounts, -1, 1)
  end
  payments.save(order, payment, 'sold', orders.SOLD)
  return answers.DONE, order.record
end
