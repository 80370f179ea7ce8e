-- log    an entry for each take, oldest first: its time and the running total
--        before it, in hexadecimal of a fixed width, so that it can be bisected
-- extra  the running total after the last entry, whose time is `at`
-- used   the units of all entries
local TIME_WIDTH, ENTRY_WIDTH, ENTRY_FORMAT = 13, 24, '%013x%011x'
local TOTAL_WRAPS_AT = 16 ^ 11
-- Past this many entries, takes are dated up to 1/1000 of the window late and
-- share an entry. That bounds the log and never admits more than the limit.
local EXACT_ENTRIES = 1000

local log = { kind = 108, grows = true } -- "l"

local function time_of(state, entry)
  local offset = (entry - 1) * ENTRY_WIDTH
  return tonumber(string.sub(state.log, offset + 1, offset + TIME_WIDTH), 16)
end

local function total_before(state, entry)
  local offset = (entry - 1) * ENTRY_WIDTH
  return tonumber(string.sub(state.log, offset + TIME_WIDTH + 1, offset + ENTRY_WIDTH), 16) or state.extra
end

local function units_from(state, entry)
  return (state.extra - total_before(state, entry)) % TOTAL_WRAPS_AT
end

-- Returns the first entry that passes a test which all later ones pass too, or
-- the place after the last.
local function first_entry(state, passes)
  local low, high = 1, #state.log / ENTRY_WIDTH + 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    if passes(middle) then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end

function log.advance(state, rule, now)
  if state.log == '' and state.used > 0 then -- another algorithm counted them
    state.log, state.extra = string.format(ENTRY_FORMAT, state.at, 0), state.used
  end
  local expired_at = now - rule.window
  if state.log ~= '' and time_of(state, 1) <= expired_at then
    local oldest = first_entry(state, function(entry)
      return time_of(state, entry) > expired_at
    end)
    state.log = string.sub(state.log, (oldest - 1) * ENTRY_WIDTH + 1)
  end
  state.used = units_from(state, 1)
  if state.used == 0 then
    state.at, state.extra, state.epoch, state.log = now, 0, '', ''
  end
  state.free = rule.limit - state.used
end

function log.charge(state, rule, units, now)
  if #state.log >= EXACT_ENTRIES * ENTRY_WIDTH then
    now = now + -now % math.ceil(rule.window / EXACT_ENTRIES)
  end
  if now > state.at or state.log == '' then
    state.at, state.log = now, state.log .. string.format(ENTRY_FORMAT, now, state.extra)
  end
  state.extra = (state.extra + units) % TOTAL_WRAPS_AT
end

function log.fits_at(state, rule, cost)
  if cost == rule.limit then
    return state.at + rule.window
  end
  local first_kept = first_entry(state, function(entry)
    return units_from(state, entry) + cost <= rule.limit
  end)
  return time_of(state, first_kept - 1) + rule.window
end

function log.give_back(state, _, units, mark)
  local entries = #state.log / ENTRY_WIDTH
  local taken = first_entry(state, function(entry)
    return time_of(state, entry) >= mark
  end)
  if taken > entries or time_of(state, taken) ~= mark then
    return 0
  end
  local emptied = units_from(state, taken) - units_from(state, taken + 1) == units
  local parts = { string.sub(state.log, 1, (emptied and taken - 1 or taken) * ENTRY_WIDTH) }
  for entry = taken + 1, entries do
    local total = (total_before(state, entry) - units) % TOTAL_WRAPS_AT
    parts[#parts + 1] = string.format(ENTRY_FORMAT, time_of(state, entry), total)
  end
  state.log, state.extra, state.used = table.concat(parts), (state.extra - units) % TOTAL_WRAPS_AT, state.used - units
  if state.log ~= '' then
    state.at = time_of(state, #state.log / ENTRY_WIDTH)
  end
  return units
end

return log
