-- Expires some overdue holds, at most once in a call.
--
-- \tqueue  the last chunk that has been taken off the queue of holds.lua
local heap = require('sale.model.hold_heap')
local holds = require('sale.model.holds')
local orders = require('sale.model.orders')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

-- Whole chunks are taken until they hold this many orders. A pop from the heap counts as several.
local STEP, POP_COST = 96, 6

local function chunk_field(number)
  return string.format('\th:%d', number)
end

-- Adds a chunk's orders to fields if it is due and there is room. Otherwise it notes the deadline.
local function take(chunk, fields)
  local deadline, at = struct.unpack('<I6', chunk)
  if deadline > shard.now or #fields + fields.cost >= STEP then
    shard.next_deadline = math.min(deadline, shard.next_deadline > 0 and shard.next_deadline or deadline)
    return false
  end
  for field in string.gmatch(string.sub(chunk, at), '[^\n]+') do
    fields[#fields + 1] = field
    store.want(field)
  end
  return true
end

local function take_from_queue(fields)
  local taken = (store.get('\tqueue') or 0) + 0
  while taken < shard.last_chunk and take(store.get(chunk_field(taken + 1)), fields) do
    taken = taken + 1
    store.delete(chunk_field(taken))
  end
  if taken == shard.last_chunk then
    shard.last_deadline = 0
  end
  store.put('\tqueue', string.format('%d', taken))
end

return function()
  local state = shard.cached('sweep')
  if state.done then
    return
  end
  state.done = true
  holds.save()
  shard.next_deadline = 0
  local fields = { cost = 0 }
  while heap.peek() and take(heap.peek(), fields) do
    heap.pop()
    fields.cost = fields.cost + POP_COST
  end
  take_from_queue(fields)

  local due = {}
  for _, field in ipairs(fields) do
    local record = store.get(field)
    if record and string.sub(record, 1, 1) == orders.HELD then
      due[#due + 1] = orders.at(string.match(field, '^[^\t]+'), field) -- which wants its items
    end
  end
  for _, order in ipairs(due) do
    orders.expire_if_due(order)
  end
end
