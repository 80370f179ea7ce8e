-- Reads how Go describes a group of like requests. Returns the operation, the cost,
-- how many requests there are, each with values of its own, and how often each is made.
local unpack = require('limit.binary').unpack

local OPERATIONS = { 'take', 'take_once', 'peek', 'reset', 'refund', 'charge', 'charge_once' }

return function(text)
  local operation, cost, count, times = unpack('>BI8I2I2', text)
  return OPERATIONS[operation], cost, count, times
end
