-- Refunds part or all of a sold order. It answers like settle.lua.
--
-- \tf:BUYER \t ID \t REFUND ID  request \t what it gave back
--
-- A request is 1 to restock or 0, then terms; with none it asks for all that remains.
local items = require('sale.items')
local orders = require('sale.orders')
local sale = require('sale.sale')
local store = require('sale.store')
local tally = require('sale.tally')

local function is_line(key)
  return string.sub(key, 1, 1) == 'i'
end

-- Returns the tally to give back and whether it completes the order, or nil and a refusal.
local function plan(bought, refunded, asked)
  local function remaining(key)
    return (bought[key] or 0) - (refunded[key] or 0)
  end
  for _, key in ipairs(asked) do
    if asked[key] > remaining(key) then
      return nil, string.format('over_refund\t%s\t%d', string.sub(key, 2), remaining(key))
    end
  end
  for _, key in ipairs(bought) do
    if #asked > 0 and is_line(key) and remaining(key) > (asked[key] or 0) then
      return asked, false
    end
  end
  local rest = {}
  for _, key in ipairs(bought) do
    if remaining(key) > 0 then
      tally.add(rest, key, remaining(key))
    end
  end
  if #rest == 0 then
    return nil, 'over_refund\t\t0'
  end
  return rest, true
end

return function(buyer, id, refund_id, request)
  local order = orders.find(buyer, id)
  if not order then
    return 'unknown_order'
  end
  local refund_field = '\tf:' .. buyer .. '\t' .. id .. '\t' .. refund_id
  local earlier = store.get(refund_field)
  if earlier then
    return string.match(earlier, '^[^\t]*') == request and '=' .. store.get(order.field) or 'id_conflict'
  elseif order.state ~= 's' and order.state ~= 'r' then
    return 'wrong_state\t' .. (orders.is_overdue(order) and 'e' or order.state)
  end

  local refunded = tally.parse(order.refunded)
  local given, outcome = plan(tally.parse(order.terms.text), refunded, tally.parse(string.sub(request, 2)))
  if not given then
    return outcome
  elseif sale.backlog_full then
    return 'backlog_full'
  end

  local restock = string.sub(request, 1, 1) == '1'
  for _, key in ipairs(given) do
    tally.add(refunded, key, given[key])
    if restock and is_line(key) then
      tally.add(refunded, 'r' .. string.sub(key, 2), given[key])
    end
  end
  local terms = items.terms(tally.format(given))
  if restock then
    items.move(terms, 'sold', 'available')
    orders.count(buyer, order.field, terms, -1)
  end
  if terms.amounts then
    require('sale.balances').settle(buyer, terms.amounts, 1, -1)
  end
  store.put(refund_field, request .. '\t' .. terms.text)
  order.refunded = tally.format(refunded)
  orders.save(order, outcome and 'r' or 's')
  return '+' .. store.get(order.field)
end
