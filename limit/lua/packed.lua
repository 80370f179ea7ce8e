-- Turns a list of whole numbers into one text, with 8 bytes for each number, which
-- is several times cheaper to send and to read than as many values. If the list
-- `has_words`, the result is a list of the text and then each word, which stands in
-- the text as its place, negated.
local pack = require('limit.binary').pack

local function to_text(numbers)
  return pack('>' .. string.rep('I8', #numbers), unpack(numbers))
end

return function(reply)
  if not reply.has_words then
    return to_text(reply)
  end
  local packed = { '' }
  for i = 1, #reply do
    if type(reply[i]) == 'string' then
      packed[#packed + 1] = reply[i]
      reply[i] = 1 - #packed
    end
  end
  packed[1] = to_text(reply)
  return packed
end
