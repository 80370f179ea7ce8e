-- KEYS   the name's shard
-- ARGV   name, owner, [hold_id]
-- Reply  {'ok'}, {'lock_not_held'}, {'unavailable'} or {'invalid', message}
-- Flags  allow-oom
local fcall = require('lock.fcall_shared')

return function(keys, args, now_us)
  local fault = fcall.fault(keys, args, 3) or args[3] and fcall.hold_id_fault(args[3])
  if fault then
    return { 'invalid', fault }
  end
  local detail = args[3] and args[2] .. '\trelease\t' .. args[3] or args[2]
  local line = require('lock.release')(keys[1], { args[1], detail }, now_us)
  return { line and fcall.answer(line) or 'ok' }
end
