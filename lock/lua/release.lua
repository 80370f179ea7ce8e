-- Releases locks of one shard, and grants them to whoever is next.
--
-- args     n names, then for each one of these, with tabs between the values:
--          owner                          releases the hold that has no id
--          owner release hold_id          releases that hold
--          owner take_back hold_id ticket takes back what one call made
--          owner break                    removes the holder, whatever it has
-- Returns  nothing if each lock is now free, or lines as in batch.lua for the others
local sole_holder = require('lock.sole_holder')

return function(key, args, now_us)
  local count, now_ms = #args / 2, math.floor(now_us / 1000)
  local records = redis.pcall('HMGET', key, unpack(args, 1, count)) -- batch.lua reports an error
  local freed, others = 0, nil
  -- Locks that were taken together differ only in their owners, so one is parsed for all.
  local live_start
  for i = 1, count do
    local record, owner = records[i], args[count + i]
    local is_held = live_start and record == live_start .. owner
    if record and not is_held then
      local fence, renewed_ms, _, lease_ms, _, holder = string.match(record, sole_holder.PATTERN)
      is_held = holder == owner and renewed_ms + lease_ms >= now_ms and fence + 0 < now_us
      live_start = is_held and string.sub(record, 1, -#owner - 1)
    end
    if is_held then
      freed = freed + 1
      records[freed] = args[i] -- the list of names to delete reuses the table
    else
      others = others or {}
      others[#others + 1] = i
    end
  end

  local reply
  if others then
    local queue, owners = require('lock.queue'), {}
    for i = 1, #others do
      owners[i] = string.match(args[count + others[i]], '^[^\t]+')
    end
    reply = require('lock.batch')(key, args, now_us, others, owners, function(lock, owner, i)
      local action, hold_id, ticket = string.match(args[count + i], '^[^\t]+\t?([^\t]*)\t?([^\t]*)\t?(.*)$')
      if action == 'break' then
        return queue.evict(lock, owner)
      end
      return queue.release(lock, owner, hold_id, action == 'take_back' and ticket)
    end, true)
  end
  if freed > 0 then
    redis.call('HDEL', key, unpack(records, 1, freed))
  end
  return reply
end
