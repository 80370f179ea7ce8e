-- A tally is amounts by key, in the order of their first use. A key is a name
-- after one byte for its kind:
--
--   \1 item   r restocked item   d debit   c credit   b balance
--   s sent to a shard            g got from a shard
local ENTRY = '<si7'

local tally = {}

function tally.add(amounts, key, amount)
  local before = amounts[key]
  if not before then
    amounts[#amounts + 1] = key
  end
  amounts[key] = (before or 0) + amount
end

-- Reads text from a position to its end.
function tally.decode(text, at)
  local amounts, count = { nil }, 0
  at = at or 1
  while text and at <= #text do
    local key, amount
    key, amount, at = struct.unpack(ENTRY, text, at)
    count = count + 1
    amounts[count], amounts[key] = key, amount
  end
  return amounts
end

function tally.encode(amounts)
  local text = ''
  for i = 1, #amounts do
    text = text .. struct.pack(ENTRY, amounts[i], amounts[amounts[i]])
  end
  return text
end

return tally
