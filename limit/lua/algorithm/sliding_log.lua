-- log    an entry (see entries.lua) for each take: its time, and the running total before it
-- extra  the running total after the last entry, whose time is `at`
-- used   the units of all entries
local entries = require('limit.entries')
local count, get, encode = entries.count, entries.get, entries.encode

local TOTAL_WRAPS_AT = 2 ^ 44
-- A log must be bounded, as a limit can be 10^12. Past this many entries, takes are
-- dated up to a thousandth of the window late, and so share a thousand more.
local MAX_ENTRIES = 100000

local log = { kind = 108, has_log = true } -- "l"

-- Returns the first entry that passes a test which all later ones pass too, or
-- the place after the last; and the units from there on.
local function first_entry(state, passes)
  local low, high, middle, units = 1, count(state) + 1, 1, 0 -- it is usually the oldest
  while low < high do
    local time, total = get(state, middle)
    local units_from = (state.extra - total) % TOTAL_WRAPS_AT
    if passes(time, units_from) then
      high, units = middle, units_from
    else
      low = middle + 1
    end
    middle = math.floor((low + high) / 2)
  end
  return low, units
end

local function first_after(state, moment)
  return first_entry(state, function(time)
    return time > moment
  end)
end

function log.advance(rule, now, stored_used, at, _, state)
  if stored_used > 0 and count(state) == 0 then -- another algorithm counted them
    state.log, state.extra = encode(at, 0), stored_used
  end
  local oldest, used = first_after(state, now - rule.window)
  if oldest > 1 then
    entries.drop_oldest(state, oldest - 1)
  end
  if used == 0 then
    return 0, now, 0, rule.limit
  end
  return used, at, state.extra, rule.limit - used
end

function log.charge(state, rule, units, now)
  local length = count(state)
  if length >= MAX_ENTRIES then
    now = now + -now % math.ceil(rule.window / 1000)
  end
  if now > state.at or length == 0 then
    state.at, state.log = now, state.log .. encode(now, state.extra)
  end
  state.extra = (state.extra + units) % TOTAL_WRAPS_AT
end

function log.step_back(state, rule, step)
  if state.in_key and step <= math.ceil(rule.window / 1000) then
    return 0 -- a full log dates its takes that late
  end
  entries.load(state)
  local moved = {}
  for entry = 1, count(state) do
    local time, total = get(state, entry)
    moved[entry] = encode(time - step, total)
  end
  state.log = table.concat(moved)
  return step
end

function log.fits_at(rule, cost, _, at, _, state)
  if cost == rule.limit then
    return at + rule.window
  end
  local first_kept = first_entry(state, function(_, units_from)
    return units_from + cost <= rule.limit
  end)
  return get(state, first_kept - 1) + rule.window
end

function log.give_back(state, _, units, mark)
  local taken, units_from = first_after(state, mark - 1)
  local later, units_later = first_after(state, mark)
  if taken == later then
    return 0
  end
  entries.load(state)
  units = math.min(units, units_from - units_later)
  local kept = units_from - units_later == units and taken - 1 or taken
  local parts = { string.sub(state.log, 1, kept * entries.SIZE) }
  for entry = later, count(state) do
    local time, total = get(state, entry)
    parts[#parts + 1] = encode(time, (total - units) % TOTAL_WRAPS_AT)
  end
  state.log, state.extra, state.used = table.concat(parts), (state.extra - units) % TOTAL_WRAPS_AT, state.used - units
  if state.log ~= '' then
    state.at = get(state, count(state))
  end
  return units
end

return log
