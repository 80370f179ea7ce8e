-- Entry: a step through the shard's hash, whatever its status.
--
-- Arguments  identity, cursor, pattern, count
-- Reply      a problem as in shard.load; or the time, the epoch, the next cursor, and fields with their values
local shard = require('sale.model.shard')

return function(keys, args, now_us)
  shard.begin(keys[1], now_us)
  local problem = shard.load(args[1]) or (shard.log and shard.log.status == 'loading' and 'loading')
  if problem then
    return problem
  end
  local page = redis.call('HSCAN', keys[1], args[2], 'MATCH', args[3], 'COUNT', args[4])
  return { shard.now, shard.log and shard.log.epoch or 0, page[1], page[2] }
end
