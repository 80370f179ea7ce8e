-- Places one order. Returns nothing for a new order, '=' and the record for a
-- replay, or a refusal.
local items = require('sale.items')
local rules = require('sale.rules')
local sale = require('sale.sale')
local store = require('sale.store')

local holds

local function replay(order, terms)
  if order.terms.text == '' then
    return 'cancelled'
  elseif order.terms ~= terms then
    return 'id_conflict'
  end
  require('sale.orders').current(order)
  return '=' .. store.get(order.field)
end

return function(buyer, id, terms)
  local field, has_orders = buyer, store.get(buyer)
  if has_orders then
    local orders = require('sale.orders')
    field = orders.field(buyer, id)
    local order = orders.at(buyer, field)
    if order then
      return replay(order, terms)
    end
  end

  if terms.closed == nil then
    terms.closed = rules.closed(terms)
  end
  local refusal = terms.closed or rules.refusal(terms, buyer, has_orders)
  if refusal then
    return refusal
  end

  local held = sale.hold > 0
  terms.record = terms.record
    or string.format('%s1,%d,%d\t', held and 'h' or 's', sale.now, sale.hold) .. terms.text .. '\t\t'
  items.move(terms, 'available', held and 'held' or 'sold')
  if terms.amounts then
    require('sale.balances').settle(buyer, terms.amounts, -1, held and 0 or 1)
  end
  if has_orders then
    require('sale.orders').count(buyer, field, terms, 1)
    sale.record(field, terms.record)
  else
    sale.record(field, terms.record .. id)
  end
  if held then
    holds = holds or require('sale.holds')
    holds.add(field, sale.now + sale.hold)
  end
end
