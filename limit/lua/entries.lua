-- The entries of a sliding log, oldest first. Each is a time and a running total.
--
-- Those of a short log are in the text state.log. A long one stays in its key, so
-- that a call's work does not grow with it: state.far then gives the `key`, the
-- byte that the entries start `from` and their `count`, and state.log has only
-- those that were added since.
local binary = require('limit.binary')

local FORMAT, SIZE = '>I7I6', 13

local entries = { SIZE = SIZE }

local function read_far(far, offset, length)
  local from = far.from + offset
  return redis.call('GETRANGE', far.key, string.format('%d', from), string.format('%d', from + length - 1))
end

function entries.encode(time, total)
  return binary.pack(FORMAT, time, total)
end

function entries.count(state)
  return #state.log / SIZE + (state.far and state.far.count or 0)
end

-- Returns the time and the total of an entry, counted from 1.
function entries.get(state, entry)
  local far = state.far
  if far and entry <= far.count then
    return binary.unpack(FORMAT, read_far(far, (entry - 1) * SIZE, SIZE))
  end
  return binary.unpack(FORMAT, state.log, (entry - 1 - (far and far.count or 0)) * SIZE + 1)
end

function entries.drop_oldest(state, count)
  local far = state.far
  if far and count < far.count then
    far.from, far.count = far.from + count * SIZE, far.count - count
  else
    state.log, state.far = string.sub(state.log, (count - (far and far.count or 0)) * SIZE + 1), false
  end
end

-- Brings all entries into state.log.
function entries.load(state)
  if state.far then
    state.log, state.far = read_far(state.far, 0, state.far.count * SIZE) .. state.log, false
  end
end

return entries
