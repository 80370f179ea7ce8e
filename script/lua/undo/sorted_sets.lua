-- Records a write to a sorted set. See journal.lua.
local journal, command, key, args, count = ...

if command == 'ZADD' or command == 'ZINCRBY' then
  -- Counted from the end, every second argument is a member. That may take in an
  -- option such as NX as well, and saving a member that stays as it is does no harm.
  return journal.save_scores(key, args, 4 + count % 2, count, 2)
end

journal.save_expiry(key)
if command == 'ZREM' then
  return journal.save_scores(key, args, 3, count, 1)
end

local members = {}
if command == 'ZREMRANGEBYRANK' then
  members = redis.call('ZRANGE', key, args[3], args[4])
elseif command == 'ZREMRANGEBYSCORE' then
  members = redis.call('ZRANGEBYSCORE', key, args[3], args[4])
else
  local wanted = math.min(tonumber(args[3]) or 1, 2 ^ 52)
  if wanted >= 1 then
    members = redis.call(command == 'ZPOPMIN' and 'ZRANGE' or 'ZREVRANGE', key, '0', string.format('%d', wanted - 1))
  end
end
journal.save_scores(key, members, 1, #members, 1)
