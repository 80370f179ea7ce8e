-- Runs `work` on values that are kept where they belong, in a string key each.
local cache, digits = require('limit.cache'), require('limit.digits')
local call = redis.call

return function(keys, has_log, now, work, ...)
  cache.begin(keys, has_log and require('limit.long_log').read_all(keys) or call('MGET', unpack(keys)), now)
  local reply = work(...)
  -- Deletes come last: after any write, a full Redis would let the others pass.
  local unwanted
  cache.flush(function(key, text, life_ms)
    if text then
      call('PSETEX', key, digits(life_ms), text)
    else
      unwanted = unwanted or {}
      unwanted[#unwanted + 1] = key
    end
  end)
  if unwanted then
    call('DEL', unpack(unwanted))
  end
  return reply
end
