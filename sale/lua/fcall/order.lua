-- Key        the sale
-- Arguments  buyer, id, then: item SKU QUANTITY, debit BALANCE AMOUNT or credit BALANCE AMOUNT, repeated
-- Reply      ok, state, replayed, deadline or 0, then the SKU and stock left of each line; or a refusal
local decode_terms = require('sale.model.terms')
local direct = require('sale.entry.direct')
local items = require('sale.model.items')
local place = require('sale.operations.place')

return function(keys, args, now_us)
  local asked, problem = direct.triples(args, 3, #args)
  local reply = direct.begin(keys, args, now_us, 'the buyer', 'the id')
  if reply or not asked or asked.tally == '' then
    return reply or { 'invalid', problem or 'the order has no lines, debits or credits' }
  end
  local terms = decode_terms(asked.terms)
  local batch = {
    buyers = { args[1] },
    fields = {},
    ids = function()
      return { args[2] }
    end,
  }
  reply = direct.open() or direct.finish(select(2, place(batch, 1, 1, terms, '')))
  for i = 2, reply[1] == 'ok' and #terms or 0, 2 do
    reply[#reply + 1] = string.sub(terms[i - 1], 2)
    reply[#reply + 1] = math.max(items.get(terms[i - 1]).available, 0)
  end
  return reply
end
