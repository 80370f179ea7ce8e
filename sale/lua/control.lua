-- Entry: operations that work on a shard in any state.
--
-- Arguments  identity, then one of
--              describe  ignores the identity. Reply: the fields \tsale, \trules,
--                        \thead and \tlog or '', and the age of the first entry after the tail
--              status    epoch, the status expected, the new one
--              remove
-- Reply      'ok', or a problem as in sale.load
local sale = require('sale.sale')
local store = require('sale.store')

local function describe()
  local identity, lag = store.get(sale.IDENTITY), 0
  if identity and string.find(identity, '^1,') then
    sale.load(identity)
    local entry = sale.log and store.get(sale.log.entry_field(sale.log.tail + 1))
    lag = entry and sale.now - string.match(entry, '\n(%d+)') or 0
  end
  return { identity or '', store.get(sale.RULES) or '', store.get(sale.HEAD) or '', store.get('\tlog') or '', lag }
end

return function(keys, args, now_us)
  sale.begin(keys[1], now_us)
  if args[2] == 'describe' then
    return describe()
  end
  local problem = sale.load(args[1])
  if problem then
    return problem
  elseif args[2] == 'remove' then
    redis.call('UNLINK', store.key)
  elseif sale.log.epoch == args[3] + 0 and sale.log.status == args[4] then
    -- Deleting nothing lets the write through when Redis is full.
    redis.call('HDEL', store.key, '')
    sale.log.status = args[5]
    sale.log.put()
    store.flush()
  end
  return 'ok'
end
