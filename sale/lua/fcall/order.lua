-- Key        the sale
-- Arguments  buyer, id, then: item SKU QUANTITY, debit BALANCE AMOUNT or credit BALANCE AMOUNT, repeated
-- Reply      ok, state, replayed, deadline or 0, then the SKU and stock left of each line; or a refusal
local decode_terms = require('sale.model.terms')
local direct = require('sale.entry.direct')
local items = require('sale.model.items')
local place = require('sale.operations.place')
local read_terms = require('sale.entry.direct_terms')

return function(keys, args, now_us)
  local buyer, id = args[1], args[2]
  local asked, problem = read_terms(args, 3, #args)
  local reply = direct.begin(keys, args, now_us, 'the buyer', 'the id')
  if reply or not asked or asked.tally == '' then
    return reply or { 'invalid', problem or 'the order has no lines, debits or credits' }
  end
  local terms = decode_terms(asked.terms)
  local batch_of_one = {
    buyers = { buyer },
    fields = {},
    ids = function()
      return { id }
    end,
  }
  reply = direct.open() or direct.finish(select(2, place(batch_of_one, 1, 1, terms, '')))
  if reply[1] == 'ok' then
    for i = 2, #terms, 2 do
      local field = terms[i - 1]
      reply[#reply + 1] = string.sub(field, 2)
      reply[#reply + 1] = math.max(items.get(field).available, 0)
    end
  end
  return reply
end
