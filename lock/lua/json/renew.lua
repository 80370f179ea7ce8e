-- KEYS   shards
-- ARGV   the arguments of renew.lua for each, as in shards.lua
-- Reply  as in shards.lua
local each_shard = require('lock.shards')
local renew = require('lock.renew')

return function(keys, args, now_us)
  return each_shard(renew, keys, args[1], now_us)
end
