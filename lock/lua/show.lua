-- Lists a lock's live holders, and then its waiters in order.
--
-- KEYS   the shard
-- ARGV   the name, and how many entries to look at
-- Reply  {entries not looked at, then {owner, permits, weight, fence, ms_left,
--        lease_ms} for each}, or nil if the record is in an unknown format
local store = require('lock.store')

return function(keys, args, now_us)
  local name, limit, now_ms = args[1], args[2] + 0, math.floor(now_us / 1000)
  store.open(keys[1], { name }, now_ms)
  local lock = store.lock(name)
  if not lock then
    return nil
  end
  local total, owner = lock.holders + lock.waiters, lock.first
  local reply = { math.max(total - limit, 0) }
  for _ = 1, math.min(total, limit) do
    local entry = store.entry(lock, owner)
    if entry.deadline_ms >= now_ms then
      reply[#reply + 1] =
        { owner, entry.permits, entry.weight, entry.fence, entry.deadline_ms - now_ms, entry.lease_ms }
    end
    owner = entry.after
  end
  return reply
end
