-- A tally is amounts by key, in the order of their first use. As text it is
-- AMOUNT:KEY, joined by \31. A key starts with a letter for its kind:
--
--   i item   r restocked item   d debit   c credit   b balance
--   s sent to a shard           g got from a shard
local tally = {}

function tally.add(amounts, key, amount)
  if not amounts[key] then
    amounts[#amounts + 1] = key
  end
  amounts[key] = (amounts[key] or 0) + amount
  assert(math.abs(amounts[key]) < 2 ^ 53, 'an amount is too large to be exact')
end

function tally.parse(text)
  local amounts = {}
  for amount, key in string.gmatch(text or '', '(%-?%d+):([^\31]+)') do
    amounts[#amounts + 1] = key
    amounts[key] = amount + 0
  end
  return amounts
end

function tally.format(amounts)
  local parts = {}
  for i, key in ipairs(amounts) do
    parts[i] = string.format('%d:%s', amounts[key], key)
  end
  return table.concat(parts, '\31')
end

return tally
