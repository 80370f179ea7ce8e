-- The counters of limits that count by a key of the order, such as a card.
--
-- \tk:LIMIT \t VALUE  period; units
--
-- They cannot be worked out again from one buyer's orders, so SQL keeps them, and
-- each order lists what it was charged: for each line, its item, a counter and the period.
local period_of = require('sale.model.calendar')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local COUNTER, CHARGE = '<I4i7', '<ssI4'

local key_limits = {}

-- Returns the field of the counter for a limit and an order's keys, unless that key is missing.
function key_limits.counter(limit, keys)
  local at = 1
  while at <= #keys do
    local name, value
    name, value, at = struct.unpack('ss', keys, at)
    if name == limit.by then
      return '\tk:' .. limit.name .. '\t' .. value
    end
  end
end

local function load(counter)
  return struct.unpack(COUNTER, store.get(counter) or string.rep('\0', 11))
end

-- Returns the period that a new order would be counted in, and what it holds.
function key_limits.current(limit, counter)
  local period, units = load(counter)
  local now = period_of(limit, shard.now)
  if period < now then
    return now, 0
  end
  return period, units
end

local function save(counter, period, units)
  shard.persist(counter, units == 0 and '' or struct.pack(COUNTER, period, units))
end

-- Counts charges, and returns the text that the order keeps of them.
function key_limits.take(charges, keys)
  local text = ''
  for _, charge in ipairs(charges) do
    local counter = charge.limit.by and key_limits.counter(charge.limit, keys)
    if counter then
      local period, units = key_limits.current(charge.limit, counter)
      save(counter, period, units + charge.units)
      for field in pairs(charge.fields) do
        text = text .. struct.pack(CHARGE, field, counter, period)
      end
    end
  end
  return text
end

-- Returns, by counter, the units of these lines that an order's charges still count.
function key_limits.counted(text, lines)
  local quantities, counted, at = {}, {}, 1
  for i = 2, #lines, 2 do
    quantities[lines[i - 1]] = lines[i]
  end
  while at <= #text do
    local field, counter, period
    field, counter, period, at = struct.unpack(CHARGE, text, at)
    if quantities[field] and load(counter) == period then
      counted[counter] = (counted[counter] or 0) + quantities[field]
    end
  end
  return counted
end

function key_limits.give_back(text, lines)
  for counter, quantity in pairs(key_limits.counted(text, lines)) do
    local period, units = load(counter)
    save(counter, period, math.max(units - quantity, 0))
  end
end

return key_limits
