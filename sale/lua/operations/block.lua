-- A cancel may come before its order, which is still on its way. This returns an
-- order with no terms and no revision yet, which blocks the id once it is saved.
local orders = require('sale.model.orders')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

return function(buyer, id)
  local field = store.get(buyer) and buyer .. '\t' .. id or buyer
  if field ~= buyer and not shard.committed then
    require('sale.model.order_list').add(buyer, id)
  end
  return orders.decode(buyer, field, struct.pack(orders.RECORD, orders.CANCELLED, 0, shard.now, 0, id, 1, '\0'))
end
