-- The stored form of a value that is lent to the hub (see hub_store.lua), there and
-- at home: "1g", when the loan began and when it ends, and the value's text.
local binary = require('limit.binary')

local FORMAT, HEAD_SIZE = '>BBI7I7', 16
local VERSION, LOAN = 49, 103 -- "1" and "g"

local loan = {}

-- Returns the beginning and the end, or nil for any other value.
function loan.times(value)
  if value and #value >= HEAD_SIZE then
    local version, kind, since, ends = binary.unpack(FORMAT, value)
    if version == VERSION and kind == LOAN then
      return since, ends
    end
  end
end

function loan.text(value)
  return string.sub(value, HEAD_SIZE + 1)
end

function loan.write(since, ends, text)
  return binary.pack(FORMAT, VERSION, LOAN, since, ends) .. text
end

return loan
