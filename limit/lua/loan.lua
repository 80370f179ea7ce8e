-- The stored form of a cell that is lent to the hub (see hub_store.lua), there and
-- at home: "1g", when the loan began and when it ends, and the cell's text.
local binary = require('limit.binary')

local loan = {}

-- Returns the beginning and the end, or nil for any other value.
function loan.times(value)
  if value and #value >= 16 then
    local version, kind, since, ends = binary.unpack('>BBI7I7', value)
    if version == 49 and kind == 103 then
      return since, ends
    end
  end
end

function loan.text(value)
  return string.sub(value, 17)
end

function loan.write(since, ends, text)
  return binary.pack('>BBI7I7', 49, 103, since, ends) .. text
end

return loan
