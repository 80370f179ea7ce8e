-- Key        the sale
-- Arguments  buyer, id
-- Reply      ok, state, replayed, deadline or 0; or a refusal
local direct = require('sale.direct')

return function(keys, args, now_us)
  local reply = direct.begin(keys, args, now_us, 'the buyer', 'the id')
    or direct.open()
    or direct.finish(require('sale.settle').confirm(args[1], args[2]))
  return reply[1] == 'ok' and reply[2] == 'refund_due' and { 'refund_due' } or reply
end
