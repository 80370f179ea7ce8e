-- KEYS   the name's shard
-- ARGV   name, owner, [lease_ms: by default the last one]
-- Reply  {'ok', fence}, {'lock_not_held'}, {'unavailable'} or {'invalid', message}
-- Flags  allow-oom
local fcall = require('lock.fcall_shared')

return function(keys, args, now_us)
  local lease_ms, bad_lease = 0, nil
  if args[3] then
    lease_ms, bad_lease = fcall.lease('lease_ms', args[3])
  end
  local fault = fcall.fault(keys, args, 3) or bad_lease
  if fault then
    return { 'invalid', fault }
  end
  local detail = string.format('%d\t%s', lease_ms, args[2])
  local code, fence = fcall.answer(require('lock.renew')(keys[1], { args[1], detail }, now_us))
  return { code, code == 'ok' and fence or nil }
end
