-- Renews leases on locks of one shard.
--
-- args     n names, then n times "lease_ms<tab>owner"; a lease of 0 repeats the last
-- Returns  lines as in batch.lua, for every request
local sole_holder = require('lock.sole_holder')

return function(key, args, now_us)
  local count, now_ms = #args / 2, math.floor(now_us / 1000)
  local records = redis.pcall('HMGET', key, unpack(args, 1, count)) -- batch.lua reports an error
  local writes, lines, others, owners, leases_ms = {}, {}, {}, {}, {}
  for i = 1, count do
    local new_lease_ms, owner = string.match(args[count + i], '^(%d+)\t(.+)$')
    local fence, renewed_ms, permits, lease_ms, ticket, holder = string.match(records[i] or '', sole_holder.PATTERN)
    if holder == owner and renewed_ms + lease_ms >= now_ms then
      lease_ms = new_lease_ms == '0' and lease_ms or new_lease_ms
      writes[#writes + 1] = args[i]
      writes[#writes + 1] =
        string.format(sole_holder.RECORD, fence + 0, now_ms, permits + 0, lease_ms + 0, ticket, owner)
      lines[#lines + 1] = string.format('%d ok %s 0', i, fence)
    else
      others[#others + 1], owners[#owners + 1], leases_ms[i] = i, owner, new_lease_ms + 0
    end
  end
  if #writes > 0 then
    redis.call('HDEL', key, '') -- for a full Redis: see store.save
    redis.call('HSET', key, unpack(writes))
  end
  if #others > 0 then
    local queue = require('lock.queue')
    lines[#lines + 1] = require('lock.batch')(key, args, now_us, others, owners, function(lock, owner, i)
      return queue.renew(lock, owner, leases_ms[i])
    end, true)
  end
  return table.concat(lines, '\n')
end
