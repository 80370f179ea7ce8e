-- Records a write to a key as a whole, or to its expiry. See journal.lua.
local journal, command, key, args, count = ...

-- An expiry this near may have passed when Redis sets it, which deletes the key.
local IMMINENT_MS = 50

if command == 'DEL' or command == 'UNLINK' then
  for i = 2, count do
    journal.save_key(args[i])
  end
elseif command == 'PERSIST' then
  journal.save_expiry(key)
elseif command == 'RENAME' then
  if count == 3 and key ~= args[3] then
    journal.save_expiry(key)
    journal.save_key(args[3])
    journal.add({ 'RENAME', args[3], key })
  end
elseif string.find(command, 'EXPIRE', 1, true) then
  local left_ms = (tonumber(args[3]) or math.huge) * (string.sub(command, 1, 1) == 'P' and 1 or 1000)
  if string.sub(command, -2) == 'AT' then
    local time = redis.call('TIME')
    left_ms = left_ms - time[1] * 1000 - time[2] / 1000
  end
  if left_ms < IMMINENT_MS then
    journal.save_key(key)
  else
    journal.save_expiry(key)
  end
else -- the commands that store a result in their first key
  journal.save_key(key)
end
