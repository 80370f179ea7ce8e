-- Key        the sale
-- Arguments  buyer, id, refund id, 1 to restock or 0, then terms as for an order, or 'all' for all that remains
-- Reply      ok, state, replayed, deadline or 0; or a refusal
local direct = require('sale.entry.direct')
local orders = require('sale.model.orders')
local refund = require('sale.operations.refund')
local read_terms = require('sale.entry.direct_terms')

return function(keys, args, now_us)
  local buyer, id, refund_id, restock = args[1], args[2], args[3], args[4]
  local all = args[5] == 'all' and #args == 5
  local asked, problem = read_terms(args, all and 6 or 5, #args)
  local reply = direct.begin(keys, args, now_us, 'the buyer', 'the id', "the refund's id")
    or (restock ~= '0' and restock ~= '1' and { 'invalid', 'restock must be 0 or 1' })
    or (not asked and { 'invalid', problem })
    or (#args < 5 and { 'invalid', 'the refund names nothing; to refund all that remains, end it with all' })
    or direct.open()
  if reply then
    return reply
  end
  local request = struct.pack('BB', restock + 0, all and 1 or 0) .. asked.tally
  return direct.finish(refund(orders.find(buyer, id), id, refund_id, request))
end
