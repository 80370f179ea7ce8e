-- Records a write to a set. See journal.lua.
local journal, command, key, args, count = ...

if command ~= 'SADD' then
  journal.save_expiry(key)
end

if command == 'SPOP' then
  return function(reply)
    local restore = { 'SADD', key }
    if type(reply) ~= 'table' then
      restore[3] = reply or nil
    else
      -- RESP3 gives the members as the keys of reply.set.
      for index, member in pairs(reply.set or reply) do
        restore[#restore + 1] = reply.set and index or member
      end
    end
    if restore[3] then
      journal.add(restore)
    end
  end
elseif command == 'SMOVE' then
  if count == 4 and redis.call('SISMEMBER', key, args[4]) == 1 then
    journal.save_members(key, args, 4, 4)
    journal.save_members(args[3], args, 4, 4)
  end
elseif count == 3 then
  -- With one member, the reply tells whether anything changed.
  return function(changed)
    if changed == 1 then
      journal.add({ command == 'SADD' and 'SREM' or 'SADD', key, args[3] })
    end
  end
else
  journal.save_members(key, args, 3, count)
end
