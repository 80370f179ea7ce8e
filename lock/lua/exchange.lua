-- Runs a batch of acquires, renewals and releases, on any shards. Most of a small
-- batch's cost is fixed, so they share one call. It has a part for each action and shard.
--
-- KEYS   each part's shard
-- ARGV   one JSON array, which Redis reads faster than a long ARGV: the args of each
--        part; their actions, as a for acquire.lua, n for renew.lua or r for
--        release.lua; whether to sweep too; and whether to check the server
-- Reply  now_us if every request had the usual answer. Otherwise {now_us, the
--        answer of eviction.lua if that refused the acquires, each part's lines as in batch.lua}
--
-- Acquires come first: a full Redis lets a script write once it has deleted, and a
-- node that is handing over the slot cannot make a key again once it has vanished.
local ACQUIRE, RELEASE = string.byte('ar', 1, 2)

local function run_part(action, key, args, now_us)
  if action == ACQUIRE then
    return require('lock.acquire')(key, args, now_us)
  elseif action == RELEASE then
    return require('lock.release')(key, args, now_us)
  end
  return require('lock.renew')(key, args, now_us)
end

return function(keys, args, now_us)
  local parts, count = cjson.decode(args[1]), #keys
  local actions, sweeps, checks = parts[count + 1], parts[count + 2], parts[count + 3]
  local policy = checks and require('lock.eviction')()
  local is_usual = not policy
  for i = 1, count do
    local action = string.byte(actions, i)
    local is_refused = policy and action == ACQUIRE
    parts[i] = not is_refused and run_part(action, keys[i], parts[i], now_us) or ''
    is_usual = is_usual and parts[i] == ''
  end
  if sweeps then
    for i = 1, count do
      require('lock.sweep')({ keys[i] }, args, now_us)
    end
  end
  return is_usual and now_us or { now_us, policy or '', unpack(parts, 1, count) }
end
