-- KEYS   shards
-- ARGV   the arguments of release.lua for each, as in shards.lua
-- Reply  as in shards.lua
local each_shard = require('lock.shards')
local release = require('lock.release')

return function(keys, args, now_us)
  return each_shard(release, keys, args[1], now_us)
end
