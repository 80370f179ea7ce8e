-- Runs an operation of counters.lua for an FCALL caller.
--
-- Key    the counter
-- Reply  {code, the value as a string, the milliseconds until it ends or 0, 1 for a repeated id}
return function(operation, keys, now, ...)
  local key, problem = require('limit.input').key('counter', keys[1])
  if not key or #keys > 1 then
    return { 'invalid', problem or 'give one key' }
  end
  local counters = require('limit.counters')
  counters.begin()
  local code, high, low, life = counters[operation](key, now, ...)
  if code == 'unreadable' then
    return { 'unavailable' }
  end
  counters.flush(now)
  local value = require('limit.int64').format(high, low)
  return { code == 'replayed' and 'ok' or code, value, math.ceil(life / 1000), code == 'replayed' and 1 or 0 }
end
