-- Entry: the sorted set of shards that need a visit, by the time at which they do.
-- It is only a hint: a slow pass visits every shard anyway.
--
-- Arguments  one of
--              hint    pairs of a member and a delay; an earlier time stays
--              take    a lease, and how many at most. Reply: the lease's end, and the due members
--              finish  the lease's end; then pairs of a member and a delay, which is -1 for no visit.
--                      A hint that came during the visit stays.
return function(keys, args, now_us)
  local key, now = keys[1], math.floor(now_us / 1000)
  local function at(delay)
    return string.format('%d', now + delay)
  end
  if args[1] == 'take' then
    local members = redis.call('ZRANGEBYSCORE', key, '-inf', at(0), 'LIMIT', '0', args[3])
    for _, member in ipairs(members) do
      redis.call('ZADD', key, at(args[2]), member)
    end
    return { at(args[2]), members }
  end
  for i = args[1] == 'hint' and 2 or 3, #args, 2 do
    if args[1] == 'finish' and tonumber(redis.call('ZSCORE', key, args[i]) or '0') == tonumber(args[2]) then
      redis.call('ZREM', key, args[i])
    end
    if args[i + 1] ~= '-1' then
      redis.call('ZADD', key, 'LT', at(args[i + 1]), args[i])
    end
  end
  return 'ok'
end
