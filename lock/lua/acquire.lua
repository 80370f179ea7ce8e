-- Acquires locks of one shard.
--
-- args     n names; n claims (see sole_holder.lua); how long a place in a queue is kept, in
--          milliseconds; and a letter for each request: q to queue or t to try. With
--          Q or T the claim goes on with "weight min_hold_ms hold_id".
-- Returns  nothing if every lock was free, and now_us is then each one's fence; or
--          lines as in batch.lua for those that were not
local sole_holder = require('lock.sole_holder')

local stamp, stamped_us -- the start of a record, which all shards of a call share

-- Gives each free lock to its first claim. Returns the indexes of the other requests, if any.
local function take_free(key, args, letters)
  local count = #letters
  if letters == 'q' or letters == 't' then -- one request needs only one command
    return redis.pcall('HSETNX', key, args[1], stamp .. args[2]) ~= 1 and { 1 } or nil
  end
  local records = redis.pcall('HMGET', key, unpack(args, 1, count))
  local writes, size = { unpack(args) }, 0 -- the copy only sizes the table
  local are_all_plain = not string.find(letters, '[QT]')
  for i = count, 1, -1 do -- backwards, so that a name's first claim is written last
    local needs_queue_record = not are_all_plain and string.find(letters, '^[QT]', i)
    if records.err or needs_queue_record then
      records[i] = true -- for the queue's rules to answer
    elseif not records[i] then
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

return function(key, args, now_us)
  if stamped_us ~= now_us then
    stamp, stamped_us = string.format(sole_holder.STAMP, now_us, now_us / 1000), now_us
  end
  local letters = args[#args]
  local others = take_free(key, args, letters)
  if not others then
    return nil
  end

  local queue, read_claim = require('lock.queue'), require('lock.claim')
  local count, queue_ms, claims, owners = #letters, args[#args - 1] + 0, {}, {}
  for i, index in ipairs(others) do
    claims[index] = read_claim(args[count + index])
    owners[i] = claims[index].owner
  end
  return require('lock.batch')(key, args, now_us, others, owners, function(lock, owner, i)
    local waits = string.find(letters, '^[qQ]', i)
    return queue.acquire(lock, owner, claims[i], waits and queue_ms or 0)
  end)
end
