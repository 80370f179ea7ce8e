-- Acquires locks of one shard.
--
-- KEYS   the shard
-- ARGV   n names; n claims (see lone.lua); how long a place in a queue is kept, in
--        milliseconds; and n + 1 letters: for each request q to queue or t to try,
--        then c to check the server and sweep the shard too, or - not to.
--        With Q or T the claim goes on with "weight min_hold_ms hold_id".
-- Reply  now_us if every lock was free, which is then each one's fence; or lines as
--        in batch.lua for those that were not; or {policy} if keys can be evicted
local lone = require('lock.lone')

-- Gives each free lock to its first claim. Returns the indexes of the other requests, if any.
local function take_free(key, args, letters, now_us)
  local count = #letters - 1
  local stamp = string.format(lone.STAMP, now_us, now_us / 1000)
  local records = redis.call('HMGET', key, unpack(args, 1, count))
  for i in string.gmatch(letters, '()[QT]') do
    records[i] = true -- a lone record has no room for these claims
  end
  local writes, size = { unpack(args) }, 0 -- the copy only sizes the table
  for i = count, 1, -1 do -- backwards, so that a name's first claim is written last
    if not records[i] then
      writes[size + 1], writes[size + 2] = args[i], stamp .. args[count + i]
      size = size + 2
    end
  end
  if size > 0 and redis.call('HSET', key, unpack(writes, 1, size)) == count then
    return nil
  end
  local others, seen = {}, {}
  for i = 1, count do
    if records[i] or seen[args[i]] then
      others[#others + 1] = i
    end
    seen[args[i]] = true
  end
  return others
end

local function acquire(key, args, letters, now_us)
  local count = #letters - 1
  local others = take_free(key, args, letters, now_us)
  if not others then
    return now_us
  end

  local queue, queue_ms, owners = require('lock.queue'), args[#args - 1] + 0, {}
  for i = 1, #others do
    owners[i] = string.match(args[count + others[i]], '^%d+\t%d+\t[^\t]*\t([^\t]+)')
  end
  return require('lock.batch')(key, args, now_us, others, owners, function(lock, owner, i)
    local waits = string.lower(string.sub(letters, i, i)) == 'q'
    return queue.acquire(lock, owner, require('lock.claim')(args[count + i]), waits and queue_ms or 0)
  end)
end

return function(keys, args, now_us)
  local letters = args[#args]
  if string.sub(letters, -1) ~= 'c' then
    return acquire(keys[1], args, letters, now_us)
  end
  local policy = require('lock.eviction')()
  if policy then
    return { policy }
  end
  local reply = acquire(keys[1], args, letters, now_us)
  require('lock.sweep')(keys, args, now_us)
  return reply
end
