-- The values that one script call works on. A cell is a rule's state for one
-- key, or the receipt of a take. Each is read once and written at most once.
local record = require('limit.record')
local ceil = math.ceil

local cells = {}

local names, stored, now
local states -- by name: what this call has made of a cell
local changed, changed_count

-- Starts from the stored text of each named cell, false where there is none.
function cells.begin(cell_names, texts, now_us)
  names, stored, now = cell_names, texts, now_us
  states, changed, changed_count = {}, {}, 0
end

-- Returns the microseconds until a cost fits, or -1 if it never can.
local function wait(state, cost)
  local rule = state.rule
  if cost <= state.free then
    return 0
  elseif cost > rule.capacity then
    return -1
  end
  return rule.algorithm.fits_at(rule, cost, state.used, state.at, state.extra, state) - now
end
cells.wait = wait

-- Returns a state's text, and for how many microseconds it matters.
local function encode(state)
  local rule = state.rule
  if not rule then
    return state.text, state.life
  end
  return record.write(state, rule, now + state.life), state.life
end

function cells.name(index)
  return names[index]
end

-- Returns the text of the cell at an index, or nil.
function cells.text(index)
  local state = states[names[index]]
  if state and state.life then
    return state.life > 0 and encode(state) or nil
  end
  return stored[index] or nil
end

-- Returns the state of the cell at an index under a rule, as of now; or nil and
-- an obstacle.
function cells.open(index, rule)
  local name, text = names[index], stored[index]
  local earlier = states[name]
  if earlier then
    if earlier.rule == rule then
      return earlier
    end
    text = cells.text(index)
  end

  -- All fields at once, as a table that grows is rehashed.
  local state = {
    name = name,
    rule = rule,
    used = 0,
    at = 0,
    extra = 0,
    free = 0,
    epoch = '',
    log = '',
    far = false,
    life = false,
    expires = 0,
  }
  state.expires = record.read(state, name, text, rule, now)
  if not state.expires then
    return nil, record.obstacle(text)
  end
  if earlier and earlier.life then
    state.life = earlier.life
  end
  states[name] = state
  return state
end

-- Has a state written, to be kept for `life` microseconds; 0 deletes it.
local function keep(state, life)
  if not state.life then
    changed_count = changed_count + 1
    changed[changed_count] = state.name
  end
  state.life = life
end
cells.keep = keep

-- Replaces the cell at an index with a text.
function cells.put(index, text, life)
  local name = names[index]
  local state = { name = name, text = text, life = states[name] and states[name].life }
  states[name] = state
  keep(state, life)
end

-- Calls write(name, text, life_ms) for each changed cell; text is nil to delete it.
-- A long log that was left in its key is updated there.
function cells.flush(write)
  for i = 1, changed_count do
    local state = states[changed[i]]
    if not (state.far and require('limit.long_log').update(state, state.rule, now + state.life, now)) then
      local text, life = encode(state)
      write(state.name, life > 0 and text or nil, ceil(life / 1000))
    end
  end
end

return cells
