-- Key        the sale
-- Arguments  buyer, id, and the payment's id if it is to be recorded
-- Reply      ok, state, replayed, deadline or 0; or a refusal
local direct = require('sale.entry.direct')
local orders = require('sale.model.orders')
local settle = require('sale.operations.settle')

return function(keys, args, now_us)
  local buyer, id, payment = args[1], args[2], args[3]
  local reply = direct.begin(keys, args, now_us, 'the buyer', 'the id', payment and "the payment's id")
    or direct.open()
    or direct.finish(settle.confirm(orders.find(buyer, id), payment or '', ''))
  local came_too_late = reply[1] == 'ok' and (reply[2] == 'refund_due' or reply[2] == 'repaid')
  return came_too_late and { 'refund_due' } or reply
end
