-- Renews leases on locks of one shard.
--
-- KEYS   the shard
-- ARGV   n names, then n times "lease_ms<tab>owner"; a lease of 0 repeats the last
-- Reply  lines as in batch.lua
local queue = require('lock.queue')

return function(keys, args, now_us)
  local count, indexes, leases_ms, owners = #args / 2, {}, {}, {}
  for i = 1, count do
    indexes[i], leases_ms[i], owners[i] = i, string.match(args[count + i], '^(%d+)\t(.+)$')
  end
  return require('lock.batch')(keys[1], args, now_us, indexes, owners, function(lock, owner, i)
    return queue.renew(lock, owner, leases_ms[i] + 0)
  end, true)
end
