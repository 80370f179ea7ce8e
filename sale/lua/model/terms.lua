-- The terms of an order: its lines, debits and credits. As text they are the number
-- of lines, each line's item field and quantity, and a tally of the amounts.
--
-- Decoded, they are a list of lines: an array of field, quantity, field, quantity …
-- An odd value at its end means nothing, so walk it with: for i = 2, #lines, 2.
local shard = require('sale.model.shard')
local store = require('sale.model.store')

-- By the number of lines, so that one call of struct.unpack reads them all.
local formats = { [0] = '<x', '<xsI5', '<xsI5sI5', '<xsI5sI5sI5', '<xsI5sI5sI5sI5' }

-- Decodes text, once in a call, and wants the items. rules.lua fills in closed and extras.
return function(text)
  local terms = shard.terms[text]
  if terms then
    return terms
  end
  local count = string.byte(text)
  local format = formats[count] or '<x' .. string.rep('sI5', count)
  terms = { text = text, amounts = false, closed = nil, extras = false, struct.unpack(format, text) }
  local amounts_at = terms[2 * count + 1]
  if amounts_at <= #text then
    terms.amounts = require('sale.model.tally').decode(text, amounts_at)
  end
  store.want_lines(terms)
  shard.terms[text] = terms
  return terms
end
