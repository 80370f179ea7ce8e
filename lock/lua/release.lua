-- Releases locks of one shard, and grants them to whoever is next.
--
-- KEYS   the shard
-- ARGV   n names, then n owners; "owner<tab>ticket" takes back what one call made
-- Reply  now_us if each lock is now free; or lines as in batch.lua for the others
return function(keys, args, now_us)
  local key, count, now_ms = keys[1], #args / 2, (now_us - now_us % 1000) / 1000
  local records = redis.call('HMGET', key, unpack(args, 1, count))
  local pattern = require('lock.lone').PATTERN
  local freed, others = 0, nil
  for i = 1, count do
    local fence, renewed_ms, _, lease_ms, _, owner = string.match(records[i] or '', pattern)
    if owner == args[count + i] and renewed_ms + lease_ms >= now_ms and fence + 0 < now_us then
      freed = freed + 1
      records[freed] = args[i] -- the list of names to delete reuses the table
    else
      others = others or {}
      others[#others + 1] = i
    end
  end

  local reply = now_us
  if others then
    local queue, owners = require('lock.queue'), {}
    for i = 1, #others do
      owners[i] = string.match(args[count + others[i]], '^[^\t]+')
    end
    reply = require('lock.batch')(key, args, now_us, others, owners, function(lock, owner, i)
      return queue.release(lock, owner, string.match(args[count + i], '\t(.*)'))
    end, true)
  end
  if freed > 0 then
    redis.call('HDEL', key, unpack(records, 1, freed))
  end
  return reply
end
