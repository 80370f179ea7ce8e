-- Entry: operations that work on a shard in any state.
--
-- Keys       the shard; for remove in a redis-only sale, also the sorted set of its SKUs
-- Arguments  identity, then one of
--              describe  ignores the identity. Reply: the time; the fields \tsale, \trules, \thead,
--                        \tlog, \tcatalog and \tarchive; and the start of the entry after the mark
--              status    epoch, the status expected, the new one, and for 'frozen' its length
--              remove    and 'unless held' to refuse with 'held' while holds are open
-- Reply      'ok', 'moved' if the epoch or the status is another, or a problem as in shard.load
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local function describe()
  store.want('\tcatalog')
  store.want('\tarchive')
  local identity, oldest = store.get('\tsale'), false
  local is_current = identity and string.find(identity, '^2,') and not string.find(identity, '^2,upgrading,')
  if not is_current then
    return { shard.now, identity or '', '', '', '', '', '', '' }
  end
  shard.load(identity)
  if shard.log and shard.log.mark < shard.seq then
    oldest = store.get(shard.log.entry_field(shard.log.mark + 1))
  end
  local reply = { shard.now }
  for i, field in ipairs({ '\tsale', '\trules', '\thead', '\tlog', '\tcatalog', '\tarchive' }) do
    reply[i + 1] = store.get(field) or ''
  end
  reply[8] = string.sub(oldest or '', 1, 53)
  return reply
end

return function(keys, args, now_us)
  shard.begin(keys[1], now_us)
  if args[2] == 'describe' then
    return describe()
  elseif args[2] == 'remove' and args[3] ~= 'unless held' and store.get('\tsale') == args[1] then
    redis.call('UNLINK', unpack(keys)) -- whatever its format
    return 'ok'
  end
  local problem = shard.load(args[1])
  local log = shard.log
  if problem then
    return problem
  elseif args[2] == 'remove' then
    return shard.holds > 0 and 'held' or (redis.call('UNLINK', unpack(keys)) and 'ok')
  elseif log.epoch ~= args[3] + 0 or (log.current_status() ~= args[4] and log.status ~= args[5]) then
    return 'moved'
  end
  -- A full Redis refuses only a script's first write, and never a delete.
  redis.call('HDEL', store.key, '')
  log.status, log.frozen_until = args[5], shard.now + args[6]
  log.put()
  store.flush()
  return 'ok'
end
