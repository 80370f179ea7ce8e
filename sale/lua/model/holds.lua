-- Holds wait for their deadline in chunks: a deadline, and the fields of the orders
-- that have it, joined by newlines. An order stays in its chunk when it is confirmed.
--
-- \th:N  the queue. Holds of the sale's own length come in the order of their
--        deadlines, so adding a chunk reads nothing. Any other goes to hold_heap.lua.
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local holds = { add = false, save = false }

-- Adds an order's field, or several joined by newlines.
function holds.add(field, deadline)
  local chunk = shard.new_holds
  if chunk and chunk.deadline == deadline then
    chunk[#chunk + 1] = field
  else
    holds.save()
    shard.new_holds = { field, nil, nil, nil, deadline = deadline }
  end
end

function holds.save()
  local chunk = shard.new_holds
  if not chunk then
    return
  end
  local deadline = chunk.deadline
  local record = struct.pack('<I6c0', deadline, table.concat(chunk, '\n'))
  local fits_queue = deadline >= shard.last_deadline and deadline <= shard.now + shard.hold
  if fits_queue then
    shard.last_chunk, shard.last_deadline = shard.last_chunk + 1, deadline
    store.put(string.format('\th:%d', shard.last_chunk), record)
  else
    require('sale.model.hold_heap').push(record)
  end
  if shard.next_deadline == 0 or deadline < shard.next_deadline then
    shard.next_deadline = deadline
  end
  shard.new_holds = false
end

return holds
