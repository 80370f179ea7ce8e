-- KEYS   the name's shard
-- ARGV   name, owner
-- Reply  {'ok'}, {'lock_not_held'}, {'unavailable'} or {'invalid', message}
-- Flags  allow-oom
local plain = require('lock.plain')

return function(keys, args, now_us)
  local fault = plain.fault(keys, args, 2)
  if fault then
    return { 'invalid', fault }
  end
  local code = plain.answer(require('lock.release')(keys, args, now_us))
  return { code }
end
