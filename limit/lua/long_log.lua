-- Reads and writes the key of a sliding log without copying all of it (see entries.lua).
local record, entries, digits = require('limit.record'), require('limit.entries'), require('limit.digits')

local long_log = {}

-- Returns a key's text up to record.CUT_AT bytes or, as MGET does, false if it has none.
function long_log.read(key)
  local text = redis.pcall('GETRANGE', key, '0', digits(record.CUT_AT - 1))
  return type(text) == 'string' and text ~= '' and text
end

function long_log.read_all(keys)
  local texts = {}
  for i = 1, #keys do
    texts[i] = long_log.read(keys[i])
  end
  return texts
end

-- Writes a state whose entries are far. Expired ones stay in the key until they
-- are half of it; then this writes nothing and returns false, and the caller
-- replaces the whole value.
function long_log.update(state, rule, expires, now)
  local far = state.far
  if far.from > far.count * entries.SIZE then
    return false
  end
  redis.call('APPEND', far.key, state.log)
  redis.call('SETRANGE', far.key, '0', record.head(state, rule, expires))
  redis.call('PEXPIRE', far.key, digits(math.ceil((expires - now) / 1000)))
  return true
end

return long_log
