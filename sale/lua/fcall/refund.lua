-- Key        the sale
-- Arguments  buyer, id, refund id, 1 to restock or 0, then terms as for an order, or none for all that remains
-- Reply      ok, state, replayed, deadline or 0; or a refusal
local direct = require('sale.direct')

return function(keys, args, now_us)
  local text, problem = direct.terms(args, 5, #args)
  return direct.begin(keys, args, now_us, 'the buyer', 'the id', "the refund's id")
    or (args[4] ~= '0' and args[4] ~= '1' and { 'invalid', 'restock must be 0 or 1' })
    or (not text and { 'invalid', problem })
    or direct.open()
    or direct.finish(require('sale.refund')(args[1], args[2], args[3], args[4] .. text))
end
