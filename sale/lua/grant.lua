-- Changes a balance by terms of one debit or one credit. Returns '+' and what it
-- holds now, '=' and that for a replay, or a refusal.
--
-- \tg:BUYER \t ID  the terms
local balances = require('sale.balances')
local items = require('sale.items')
local rules = require('sale.rules')
local sale = require('sale.sale')
local store = require('sale.store')

return function(buyer, id, text)
  local field, terms = '\tg:' .. buyer .. '\t' .. id, items.terms(text)
  local earlier = store.get(field)
  if earlier and earlier ~= text then
    return 'id_conflict'
  elseif not earlier then
    local refusal = sale.backlog_full and 'backlog_full' or rules.refusal(terms, buyer, store.get(buyer))
    if refusal then
      return refusal
    end
    sale.record(field, text)
    balances.settle(buyer, terms.amounts, -1, 1)
  end
  return string.format('%s%d', earlier and '=' or '+', balances.of(buyer)['b' .. terms.amounts[1].name])
end
