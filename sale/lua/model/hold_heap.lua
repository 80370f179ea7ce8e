-- A binary heap of the chunks of holds that do not fit the queue: see holds.lua.
--
-- \theap  its size
-- \tq:N   a chunk, which is due no later than those at 2N and 2N + 1
local store = require('sale.model.store')

local heap = {}

local function field(number)
  return string.format('\tq:%d', number)
end

local function deadline_of(chunk)
  return (struct.unpack('<I6', chunk))
end

local function resize(change)
  local size = (store.get('\theap') or 0) + change
  store.put('\theap', string.format('%d', size))
  return size
end

-- Returns the chunk that is due first, or false.
function heap.peek()
  return store.get(field(1))
end

function heap.push(chunk)
  local place, deadline = resize(1), deadline_of(chunk)
  while place > 1 do
    local above = math.floor(place / 2)
    local parent = store.get(field(above))
    if deadline_of(parent) <= deadline then
      break
    end
    store.put(field(place), parent)
    place = above
  end
  store.put(field(place), chunk)
end

-- Removes the chunk that peek returns.
function heap.pop()
  local size = resize(-1)
  local chunk = store.get(field(size + 1))
  store.delete(field(size + 1))
  local place, deadline = 1, deadline_of(chunk)
  while 2 * place <= size do
    local below = 2 * place
    store.want(field(below + 1))
    local child, sibling = store.get(field(below)), store.get(field(below + 1))
    if sibling and deadline_of(sibling) < deadline_of(child) then
      below, child = below + 1, sibling
    end
    if deadline <= deadline_of(child) then
      break
    end
    store.put(field(place), child)
    place = below
  end
  if size > 0 then
    store.put(field(place), chunk)
  end
end

return heap
