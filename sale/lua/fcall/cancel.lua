-- Key        the sale
-- Arguments  buyer, id
-- Reply      ok, state, replayed, deadline or 0; or a refusal
local direct = require('sale.entry.direct')
local orders = require('sale.model.orders')
local settle = require('sale.operations.settle')

return function(keys, args, now_us)
  local buyer, id = args[1], args[2]
  return direct.begin(keys, args, now_us, 'the buyer', 'the id')
    or direct.open()
    or direct.finish(settle.cancel(orders.find(buyer, id), buyer, id))
end
