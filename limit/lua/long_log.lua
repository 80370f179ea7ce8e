-- Reads and writes the key of a sliding log without copying all of it (see entries.lua).
local record, entries, digits = require('limit.record'), require('limit.entries'), require('limit.digits')

local long_log = {}

-- Like MGET, with each text cut at record.CUT_AT bytes.
function long_log.read_all(keys)
  local texts, last = {}, digits(record.CUT_AT - 1)
  for i = 1, #keys do
    local text = redis.pcall('GETRANGE', keys[i], '0', last)
    texts[i] = type(text) == 'string' and text ~= '' and text
  end
  return texts
end

-- Writes a state whose entries were left in its key. Expired ones stay in the key until they
-- are half of it. Then, or if the head has changed its size, this writes nothing and
-- returns false, and the caller replaces the whole value.
function long_log.update(state, now)
  local in_key, head, expires = state.in_key, record.head(state, now)
  if not head or #head ~= in_key.head_size or in_key.from > in_key.count * entries.SIZE then
    return false
  end
  redis.call('APPEND', in_key.key, state.log)
  redis.call('SETRANGE', in_key.key, '0', head)
  redis.call('PEXPIRE', in_key.key, digits(math.ceil((expires - now) / 1000)))
  return true
end

return long_log
