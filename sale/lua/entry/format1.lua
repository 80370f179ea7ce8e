-- Entry: what the upgrade needs of a shard in format 1: see internal/format1.
--
-- Keys       the shard; for swap, also the key in which its replacement has been built
-- Arguments  the shard's identity in format 1, then one of
--              freeze  gives the shard an identity that the first release refuses
--              claim   freezes it too. Reply: the number of a new attempt, or 'busy' while another is at work
--              keep    the attempt, which is still at work
--              swap    the attempt, whose work takes the shard's place
--              remove
-- Reply      'ok', or 'overtaken' if the shard or the attempt is no longer that one
local CLAIM_MS = 3000

return function(keys, args, now_us)
  local key, frozen, operation, now = keys[1], '2,upgrading,' .. args[1], args[2], math.floor(now_us / 1000)
  local found = redis.call('HMGET', key, '\tsale', '\tupgrade')
  if found[1] ~= args[1] and found[1] ~= frozen then
    return 'overtaken'
  end
  local attempt, alive_at = string.match(found[2] or '0,0', '^(%d+),(%d+)$')
  if operation == 'claim' then
    if math.abs(now - alive_at) < CLAIM_MS then
      return 'busy'
    end
    attempt = string.format('%d', attempt + 1)
  elseif args[3] and args[3] ~= attempt then
    return 'overtaken'
  end

  if operation == 'remove' then
    redis.call('UNLINK', key)
  elseif operation == 'swap' then
    if not redis.call('HGET', keys[2], '\trules') or redis.call('HGET', keys[2], '\tlog') then
      return 'overtaken'
    end
    redis.call('UNLINK', key)
    redis.call('RENAME', keys[2], key)
  else
    redis.call('HSET', key, '\tsale', frozen, '\tupgrade', string.format('%s,%d', attempt, now))
  end
  return operation == 'claim' and attempt or 'ok'
end
