-- Key        the sale
-- Arguments  buyer, id
-- Reply      ok, state, replayed, deadline or 0; or a refusal
local direct = require('sale.direct')

return function(keys, args, now_us)
  return direct.begin(keys, args, now_us, 'the buyer', 'the id')
    or direct.open()
    or direct.finish(require('sale.settle').cancel(args[1], args[2]))
end
