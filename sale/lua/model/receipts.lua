-- A receipt keeps a restock, count, grant or refund under its id, so that a
-- replay is recognised. Receipts retire as orders do.
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local receipts = {}

-- Returns a receipt or false; or nil and a refusal that asks Go to fetch it from SQL.
function receipts.find(field)
  local receipt = store.get(field)
  if receipt or not shard.has_retired then
    return receipt
  end
  return require('sale.model.archive').recall(field)
end

function receipts.keep(field, value)
  store.put(field, value)
  shard.emit('receipt', field, value)
end

return receipts
