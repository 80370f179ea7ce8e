-- Records a write to a hash. See journal.lua.
local journal, command, key, args, count = ...

if command == 'HDEL' then
  journal.save_expiry(key)
elseif command == 'HINCRBYFLOAT' and math.abs(tonumber(args[4]) or 0) == math.huge then
  -- Redis 6.2 refuses this too, but leaves an empty hash behind.
  error('ERR value is NaN or Infinity', 0)
end
journal.save_fields(key, args, 3, count, command == 'HDEL' and 1 or 2)
