-- Entry: the marker that says which ledger, in which database, has made this Redis
-- its home: see internal/home. The hash has a field for each ledger.
--
-- Arguments  the ledger's id; then nothing, or the home that the marker must have unless
--            it is missing ('' for any), and a new marker, which starts with its home and a tab
-- Reply      the marker as it was or '', and its age in milliseconds
return function(keys, args, now_us)
  local now = math.floor(now_us / 1000)
  local stamped, marker = string.match(redis.call('HGET', keys[1], args[1]) or '0\t', '^(%d+)\t(.*)$')
  local may_replace = args[2] and (args[2] == '' or marker == '' or string.match(marker, '^[^\t]*') == args[2])
  if may_replace then
    -- A full Redis refuses only a script's first write, and never a delete.
    redis.call('HDEL', keys[1], '')
    redis.call('HSET', keys[1], args[1], string.format('%d\t%s', now, args[3]))
  end
  return { marker, math.abs(now - stamped) }
end
