-- Removes what dead holders and waiters left in a sample of a shard. Shards have
-- no TTL, because the volatile-* policies would evict them with live locks inside.
--
-- KEYS   the shard
-- Reply  1 if so much had expired that another sweep is worthwhile, otherwise 0
local SAMPLE = 32

return function(keys, _, now_us)
  local fields = redis.pcall('HRANDFIELD', keys[1], SAMPLE)
  if #fields == 0 then -- also if the key is not a hash
    return 0
  end
  local queue, store = require('lock.queue'), require('lock.store')
  queue.open(keys[1], fields, now_us)
  local expired = 0
  for i = 1, #fields do
    local name, owner = string.match(fields[i], '^([^\t]*)\t?(.*)$')
    local lock = store.lock(name)
    if lock and queue.sweep(lock, owner) then
      expired = expired + 1
    end
  end
  queue.save(true)
  return expired * 4 > SAMPLE and 1 or 0
end
