-- Changes a balance by terms of one debit or one credit, and answers with what it holds now.
--
-- \tg:BUYER \t ID  the receipt: the terms
local answers = require('sale.operations.answers')
local balances = require('sale.model.balances')
local receipts = require('sale.model.receipts')
local rules = require('sale.model.rules')
local shard = require('sale.model.shard')

return function(buyer, id, terms)
  local field = '\tg:' .. buyer .. '\t' .. id
  local earlier, refusal = receipts.find(field)
  if earlier then
    refusal = earlier ~= terms.text and 'id_conflict'
  else
    refusal = refusal or (shard.backlog_full and 'backlog_full') or rules.refusal(buyer, terms)
  end
  if refusal then
    return answers.REFUSED, refusal
  elseif not earlier then
    receipts.keep(field, terms.text)
    balances.settle(buyer, terms.amounts, -1, 1)
  end
  return earlier and answers.REPLAYED or answers.DONE, balances.of(buyer)['b' .. string.sub(terms.amounts[1], 2)]
end
