-- Entry: reads fields, for Go to decode. It never writes.
--
-- Arguments  identity; then, packed, a view and the array of fields. The view is
--              stored   as they are
--              expired  as they would be after a step of the sweep
-- Reply      as in batch.lua, with each field's value or false as the answers
local shard = require('sale.model.shard')
local store = require('sale.model.store')

return function(keys, args, now_us)
  shard.begin(keys[1], now_us)
  local view, fields = cmsgpack.unpack(args[2])
  local count = #fields
  local values = store.fetch_with(fields)
  local problem = shard.open(args[1], '')
  if problem then
    return cmsgpack.pack(problem)
  end
  if view == 'expired' and shard.has_overdue_holds() then
    require('sale.model.sweep')()
    require('sale.model.items').save()
    shard.put_head()
    for i = 1, count do
      values[i] = store.values[fields[i]] ~= true and store.values[fields[i]] or values[i]
    end
  end
  local log = shard.log
  local epoch, id = log and log.epoch or 0, log and log.id or ''
  return cmsgpack.pack('', shard.now, shard.hold, shard.next_deadline, epoch, shard.seq, id, false, 0, '', values)
end
