-- Whether an order fits. A refusal is CODE, or CODE \t NAME \t REMAINING.
local items = require('sale.items')
local sale = require('sale.sale')

local rules = { closed = false, refusal = false }

local function outside(window)
  if sale.now < window.starts then
    return 'not_started'
  elseif window.ends > 0 and sale.now >= window.ends then
    return 'ended'
  end
end

-- Returns why nobody can order on these terms now, or false.
function rules.closed(terms)
  local refusal = outside(sale)
  for i = 1, #terms do
    local line = terms[i]
    line.item = items.get(line.sku)
    if string.find(line.item.settings, '^0') then
      return 'unknown_item\t' .. line.sku
    end
    local item_refusal = line.item.window and outside(line.item.window)
    refusal = refusal or (item_refusal and item_refusal .. '\t' .. line.sku)
  end
  return refusal or (sale.paused and 'paused') or (sale.backlog_full and 'backlog_full') or false
end

local function over_limit(limit, units, buyer, has_orders, sku)
  local remaining = has_orders and limit - require('sale.orders').usage(buyer, sku) or limit
  if units > remaining then
    return string.format('buyer_limit\t%s\t%d', sku or '', math.max(remaining, 0))
  end
end

-- Returns a refusal, and the line if it is for lack of stock. Each line has its item.
local function lacking(terms, buyer, has_orders)
  local short
  for i = 1, #terms do
    local line = terms[i]
    local item = line.item
    if item.per_buyer > 0 and (has_orders or line.quantity > item.per_buyer) then
      local refusal = over_limit(item.per_buyer, line.quantity, buyer, has_orders, line.sku)
      if refusal then
        return refusal
      end
    end
    if line.quantity > item.available and not short then
      short = line
    end
  end
  local refusal = sale.per_buyer > 0 and terms.units > 0 and over_limit(sale.per_buyer, terms.units, buyer, has_orders)
  if refusal then
    return refusal
  elseif short then
    return string.format('sold_out\t%s\t%d', short.sku, short.item.available), short
  end
  return terms.amounts and require('sale.balances').refusal(buyer, terms.amounts)
end

-- Checks limits, stock and balances. Nobody is refused for what overdue holds
-- keep: they are swept a step at a time, with the answer 'retry' between steps.
function rules.refusal(terms, buyer, has_orders)
  local before = lacking(terms, buyer, has_orders)
  if not before or not sale.has_overdue_holds() then
    return before
  end
  local orders = require('sale.orders')
  orders.current(has_orders and orders.at(buyer, buyer))
  require('sale.sweep')()
  local refusal, short = lacking(terms, buyer, has_orders)
  if refusal and sale.has_overdue_holds() then
    if short and short.item.available + short.item.held >= short.quantity then
      return 'retry'
    elseif has_orders and orders.later_usage(buyer) > 0 then
      return 'retry'
    end
  end
  return refusal
end

return rules
