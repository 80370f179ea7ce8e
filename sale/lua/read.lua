-- Entry: reads fields, for Go to decode.
--
-- Arguments  identity, flags, fields
-- Reply      each value or '', then see sale.finish
local sale = require('sale.sale')
local store = require('sale.store')

return function(keys, args, now_us)
  sale.begin(keys[1], now_us)
  for i = 3, #args do
    store.want(args[i])
  end
  local problem = sale.open(args[1])
  if problem then
    return problem
  end
  local reply = {}
  for i = 3, #args do
    reply[i - 2] = store.get(args[i]) or ''
  end
  return sale.finish(reply, '')
end
