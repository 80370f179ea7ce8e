-- KEYS   shards
-- ARGV   the arguments of acquire.lua for each, as in shards.lua; and, to check the
--        server and sweep the shards too, any second argument
-- Reply  as in shards.lua, or the maxmemory-policy if it can evict keys
local acquire = require('lock.acquire')
local each_shard = require('lock.shards')

return function(keys, args, now_us)
  if not args[2] then
    return each_shard(acquire, keys, args[1], now_us)
  end
  local policy = require('lock.eviction')()
  if policy then
    return policy
  end
  local reply = each_shard(acquire, keys, args[1], now_us)
  for i = 1, #keys do -- last, because a full Redis lets a script write once it has deleted
    require('lock.sweep')({ keys[i] }, args, now_us)
  end
  return reply
end
