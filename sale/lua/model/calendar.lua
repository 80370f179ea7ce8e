-- Calendar periods in a time zone. Go supplies the zone, as Lua has no such data.
--
-- \tz:ZONE  pairs of a time, and the zone's offset from then on, both in seconds
local store = require('sale.model.store')

local CHANGE, CHANGE_BYTES, DAY = '<I5i4', 9, 86400

local function offset_at(changes, seconds)
  local low, high = 0, #changes / CHANGE_BYTES - 1
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if struct.unpack(CHANGE, changes, middle * CHANGE_BYTES + 1) <= seconds then
      low = middle
    else
      high = middle - 1
    end
  end
  return (select(2, struct.unpack(CHANGE, changes, low * CHANGE_BYTES + 1)))
end

-- From 1901 to 2099 every fourth year is a leap year. Counted from a 1 March, each
-- five months have 153 days, and the leap day comes last.
local function days_into_month(day)
  local MARCH_1968, FOUR_YEARS = -671, 1461
  local in_cycle = (day - MARCH_1968) % FOUR_YEARS
  local in_year = in_cycle - 365 * math.min(math.floor(in_cycle / 365), 3)
  local month = math.floor((5 * in_year + 2) / 153)
  return in_year - math.floor((153 * month + 2) / 5)
end

-- Returns the first day of the limit's period that holds a time, counted from 1970; 0 without a calendar.
return function(limit, time_ms)
  if not limit.calendar then
    return 0
  end
  local seconds = math.floor(time_ms / 1000)
  local day = math.floor((seconds + offset_at(store.get('\tz:' .. limit.zone), seconds)) / DAY)
  if limit.calendar == 'week' then
    return day - (day + 3) % 7 -- 1970 began on a Thursday, and weeks begin on Monday
  elseif limit.calendar == 'month' then
    return day - days_into_month(day)
  end
  return day
end
