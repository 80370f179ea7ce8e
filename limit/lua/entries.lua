-- The entries of a sliding log, oldest first. Each is a time and a running total.
--
-- Those of a short log are in the text state.log. A long one stays in its key, so
-- that a call's work does not grow with it: state.in_key then gives the `key`, the
-- byte that the entries start `from` and their `count`, and state.log has only
-- those that were added since.
local binary = require('limit.binary')

local FORMAT, SIZE = '>I7I6', 13

local entries = { SIZE = SIZE }

local function read_from_key(in_key, offset, length)
  local from = in_key.from + offset
  return redis.call('GETRANGE', in_key.key, string.format('%d', from), string.format('%d', from + length - 1))
end

function entries.encode(time, total)
  return binary.pack(FORMAT, time, total)
end

function entries.count(state)
  return #state.log / SIZE + (state.in_key and state.in_key.count or 0)
end

-- Returns the time and the total of an entry, counted from 1.
function entries.get(state, entry)
  local in_key = state.in_key
  if in_key and entry <= in_key.count then
    return binary.unpack(FORMAT, read_from_key(in_key, (entry - 1) * SIZE, SIZE))
  end
  return binary.unpack(FORMAT, state.log, (entry - 1 - (in_key and in_key.count or 0)) * SIZE + 1)
end

function entries.drop_oldest(state, count)
  local in_key = state.in_key
  if in_key and count < in_key.count then
    in_key.from, in_key.count = in_key.from + count * SIZE, in_key.count - count
  else
    state.log, state.in_key = string.sub(state.log, (count - (in_key and in_key.count or 0)) * SIZE + 1), false
  end
end

-- Brings all entries into state.log.
function entries.load(state)
  if state.in_key then
    state.log, state.in_key = read_from_key(state.in_key, 0, state.in_key.count * SIZE) .. state.log, false
  end
end

return entries
