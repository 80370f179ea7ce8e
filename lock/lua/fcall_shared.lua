-- What the functions for FCALL share. Each is a batch of one.
local check = require('shared.check')

local KEY_ENDINGS = { 'lock:{0}', 'lock:{1}', 'lock:{2}', 'lock:{3}' }

local fcall = {}

-- Returns a message if the key, the name (args[1]) or the owner (args[2]) is wrong.
function fcall.fault(keys, args, most_args)
  if #keys ~= 1 or #args > most_args then
    return string.format('expected 1 key and at most %d arguments', most_args)
  end
  local _, bad_name = check.name("the lock's name", args[1], 512)
  local _, bad_owner = check.name('the owner', args[2], 128)
  if bad_name or bad_owner then
    return bad_name or bad_owner
  end
  -- In another shard, the lock would silently be another lock.
  local ending = KEY_ENDINGS[tonumber(string.sub(redis.sha1hex(args[1]), 1, 2), 16) % #KEY_ENDINGS + 1]
  if string.sub(keys[1], -#ending) ~= ending then
    return 'the key for this name is the prefix followed by ' .. ending
  end
end

function fcall.lease(what, text)
  return check.integer(what, text, 100, 30 * 24 * 3600 * 1000)
end

function fcall.hold_id_fault(text)
  local _, fault = check.name('hold_id', text, 128)
  return fault
end

-- Returns the code and first number in the line that answers a batch of one.
function fcall.answer(line)
  local code, number = string.match(line, '^1 (%S+) (%d+)')
  if code == 'wrong_type' then
    error({ err = 'WRONGTYPE the key of the locks holds another kind of value' })
  end
  return code == 'unknown_format' and 'unavailable' or code, number + 0
end

return fcall
