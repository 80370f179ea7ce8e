-- Entry: a batch of changes to orders and balances.
--
-- Arguments  identity, flags, then for each: action, buyer, id, detail
--              confirm  the detail is 'ask' if other shards may have stock
--              cancel
--              refund   refund id \t request
--              grant    terms
-- Reply      an answer for each, then see sale.finish
local orders = require('sale.orders')
local sale = require('sale.sale')
local store = require('sale.store')

local function run(action, buyer, id, detail)
  if action == 'confirm' then
    return require('sale.settle').confirm(buyer, id, detail == 'ask')
  elseif action == 'cancel' then
    return require('sale.settle').cancel(buyer, id)
  elseif action == 'refund' then
    return require('sale.refund')(buyer, id, string.match(detail, '^([^\t]*)\t(.*)$'))
  end
  return require('sale.grant')(buyer, id, detail)
end

return function(keys, args, now_us)
  sale.begin(keys[1], now_us)
  for i = 3, #args, 4 do
    store.want(args[i + 1])
  end
  local problem = sale.open(args[1])
  if problem then
    return problem
  end
  for i = 3, #args, 4 do
    store.want(orders.field(args[i + 1], args[i + 2]))
  end

  local reply = {}
  for i = 3, #args, 4 do
    reply[#reply + 1] = run(args[i], args[i + 1], args[i + 2], args[i + 3])
  end
  return sale.finish(reply, args[2])
end
