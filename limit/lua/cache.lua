-- A write-back cache of the values that one script call works on. A value is a rule's
-- state for one key, or the receipt of a take. Each is read once and written at most once.
local record = require('limit.record')
local ceil, read = math.ceil, record.read

local cache = {}

local names, stored, now
local states -- by name: the values that this call has opened under a rule
local put_texts, put_expiries -- by name: the values that it has replaced; false for deleted
local changed, changed_count -- their names in order, and true for each name

-- Making a state's table costs as much as deciding on it, so a Function reuses them.
local pool, pool_used = {}, 0

-- Starts from the stored text of each named value, false where there is none.
function cache.begin(value_names, texts, now_us)
  names, stored, now = value_names, texts, now_us
  states, put_texts, put_expiries, changed, changed_count, pool_used = {}, {}, {}, {}, 0, 0
end

-- Returns the microseconds until the count has room for a cost, or -1 if it never can.
local function wait(state, cost)
  local rule = state.rule
  if cost <= state.free then
    return 0
  elseif cost > rule.capacity then
    return -1
  end
  return rule.algorithm.fits_at(rule, cost, state.used, state.at, state.extra, state) - now
end
cache.wait = wait

local function note_change(name)
  if not changed[name] then
    changed_count = changed_count + 1
    changed[changed_count], changed[name] = name, true
  end
end

-- Marks a state to be written. Its `life` is then the microseconds until its count is empty.
local function keep(state)
  if not state.life then
    note_change(state.name)
  end
  state.life, state.stale = wait(state, state.rule.capacity), false
end
cache.keep = keep

-- Adds a cost so many times, whether or not there is room.
function cache.charge(state, cost, times)
  local rule, units = state.rule, cost * times
  if units > state.free and state.used + units > rule.max_used then
    units = math.max(rule.max_used - state.used, 0)
  end
  if units > 0 and rule.algorithm.charge then
    rule.algorithm.charge(state, rule, units, now, cost)
  end
  state.used, state.free = state.used + units, state.free - units
  keep(state)
end

function cache.name(index)
  return names[index]
end

-- Returns the text of a changed value and when it expires, or nothing to delete it.
local function encode(name)
  local state = states[name]
  if state and state.life then
    return record.write(state, now)
  end
  return put_texts[name] or nil, put_expiries[name]
end

-- Returns the text of the value at an index, or nil.
local function text_of(index)
  if changed[names[index]] then
    return (encode(names[index]))
  end
  return stored[index] or nil
end
cache.text = text_of

-- Replaces the value at an index with a text, or with nil deletes it.
function cache.put(index, text, expires)
  local name = names[index]
  states[name], put_texts[name], put_expiries[name] = nil, text or false, expires
  note_change(name)
end

-- Returns the state of the value at an index under a rule, as of now; or nil and
-- an obstacle.
function cache.open(index, rule)
  local name = names[index]
  local earlier = states[name]
  if earlier and earlier.rule == rule then
    return earlier
  elseif earlier and earlier.life then
    cache.put(index, encode(name)) -- another rule reads what this one made of it
  end
  local text = text_of(index)

  pool_used = pool_used + 1
  local state = pool[pool_used] or record.new_state()
  pool[pool_used], state.name, state.rule, state.life = state, name, rule, false
  if not read(state, name, text, rule, now) then
    return nil, record.obstacle(text)
  end
  states[name] = state
  return state
end

-- Calls write(name, text, life_ms) for each changed value; text is nil to delete it.
-- A long log that was left in its key is updated there.
function cache.flush(write)
  for i = 1, changed_count do
    local name = changed[i]
    local state = states[name]
    if not (state and state.life and state.in_key and require('limit.long_log').update(state, now)) then
      local text, expires = encode(name)
      write(name, text, text and ceil((expires - now) / 1000))
    end
  end
  for i = 1, pool_used do
    pool[i].log = '' -- it can be large
  end
end

return cache
