-- Key        the sale
-- Arguments  buyer, id, then: item SKU QUANTITY, debit BALANCE AMOUNT or credit BALANCE AMOUNT, repeated
-- Reply      ok, state, replayed, deadline or 0, then the SKU and stock left of each line; or a refusal
local direct = require('sale.direct')
local items = require('sale.items')
local store = require('sale.store')

return function(keys, args, now_us)
  local text, problem = direct.terms(args, 3, #args)
  local reply = direct.begin(keys, args, now_us, 'the buyer', 'the id')
  if reply or not text or not string.find(text, '^%d+:i') then
    return reply or { 'invalid', problem or 'the order has no lines' }
  end
  local buyer, id, terms = args[1], args[2], items.terms(text)
  reply = direct.open()
  if reply then
    return reply
  end

  local batch = {
    buyers = { buyer },
    known = { store.get(buyer) },
    ids = function()
      return { id }
    end,
  }
  local _, answer = require('sale.place')(batch, 1, 1, terms)
  reply = direct.finish(answer or '+' .. batch.record)
  if reply[1] == 'ok' then
    for _, line in ipairs(terms) do
      reply[#reply + 1] = line.sku
      reply[#reply + 1] = items.get(line.sku).available
    end
  end
  return reply
end
