-- Runs the deciding part of a call. A fault in it, such as a damaged record, comes
-- before the first write. It is reported as a problem, so Go knows that nothing has
-- changed, and can send each request of the batch again alone.
local store = require('sale.model.store')

return function(run, ...)
  local ok, result = pcall(run, ...)
  if ok then
    return result
  elseif store.flushing then
    error(result, 0) -- Redis refused a write, which the engine understands
  end
  return cmsgpack.pack('failed\t' .. tostring(type(result) == 'table' and result.err or result))
end
