-- Confirm and cancel. Each returns '+' and the record if it changed the order,
-- '=' and the record if that had been done, or a refusal.
local items = require('sale.items')
local orders = require('sale.orders')
local sale = require('sale.sale')
local store = require('sale.store')

local settle = {}

-- A payment after the hold has expired gets its order if that still fits.
local function confirm_late(order, other_shards_may_help)
  local terms = order.terms
  for _, line in ipairs(terms) do
    line.item = items.get(line.sku)
  end
  local refusal = require('sale.rules').refusal(terms, order.buyer, true)
  if refusal == 'retry' or (refusal and other_shards_may_help and string.find(refusal, '^sold_out')) then
    return refusal
  elseif refusal then
    orders.save(order, 'd')
    return
  end
  items.move(terms, 'available', 'sold')
  orders.count(order.buyer, order.field, terms, 1)
  if terms.amounts then
    require('sale.balances').settle(order.buyer, terms.amounts, -1, 1)
  end
  orders.save(order, 's')
end

function settle.confirm(buyer, id, other_shards_may_help)
  local order = orders.find(buyer, id)
  if not order then
    return 'unknown_order'
  elseif order.state == 'c' then
    return 'cancelled'
  elseif order.state ~= 'h' and order.state ~= 'e' then
    return '=' .. store.get(order.field)
  elseif sale.backlog_full then
    return 'backlog_full'
  end
  if orders.current(order).state == 'e' then
    return confirm_late(order, other_shards_may_help) or '+' .. store.get(order.field)
  end
  items.move(order.terms, 'held', 'sold')
  if order.terms.amounts then
    require('sale.balances').settle(buyer, order.terms.amounts, 0, 1)
  end
  orders.save(order, 's')
  return '+' .. store.get(order.field)
end

function settle.cancel(buyer, id)
  local field = orders.field(buyer, id)
  local order = orders.at(buyer, field)
  if order and order.state == 'c' then
    return '=' .. store.get(field)
  elseif order and order.state ~= 'h' and order.state ~= 'e' then
    return 'wrong_state\t' .. order.state
  elseif sale.backlog_full then
    return 'backlog_full'
  end
  if not order then
    -- The order may still be on its way. This empty one blocks it.
    sale.record(field, string.format('c1,%d,0\t\t\t', sale.now) .. (field == buyer and id or ''))
  elseif order.state == 'h' then
    orders.release(order, 'c')
  else
    orders.save(order, 'c')
  end
  return '+' .. store.get(field)
end

return settle
