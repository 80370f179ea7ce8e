-- Turns a list of whole numbers into a list of one text, with 8 bytes for each number,
-- which is several times cheaper to send and to read than as many values. If the
-- list `has_words`, each follows the text, and stands in it as its place, negated.
local pack = require('limit.binary').pack

return function(reply)
  local packed = { '' }
  for i = 1, reply.has_words and #reply or 0 do
    if type(reply[i]) == 'string' then
      packed[#packed + 1] = reply[i]
      reply[i] = 1 - #packed
    end
  end
  packed[1] = pack('>' .. string.rep('I8', #reply), unpack(reply))
  return packed
end
