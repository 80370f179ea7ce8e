-- Records a write to a hash. See journal.lua.
local journal, command, key, args, count = ...

if command == 'HDEL' then
  journal.save_expiry(key)
end
journal.save_fields(key, args, 3, count, command == 'HDEL' and 1 or 2)
