-- Items and their counts. An item's field is \1 and its SKU. Its record is:
--
--   available, held, sold   available is negative while the item is short
--   declared, adjusted      their sum is the stock; restocks and counts adjust it
--   settings                see settings.lua; an item that is listed and has no rules has none
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local COUNTS, AFTER_COUNTS, PLAIN_SIZE = '<i6i6i6', 19, 29
local pack, unpack, sub = struct.pack, struct.unpack, string.sub

local items = { PLAIN_SIZE = PLAIN_SIZE, AFTER_COUNTS = AFTER_COUNTS, get = false, move = false, save = false }

local function load(field)
  local record = store.values[field]
  if record == nil or record == true then
    record = store.get(field)
  end
  local available, held, sold = 0, 0, 0
  if record then
    available, held, sold = unpack(COUNTS, record)
  end
  local item = { available = available, held = held, sold = sold, record = record or '' }
  shard.items[field] = item
  return item
end

-- The record of an item that was never listed is ''.
function items.get(field)
  return shard.items[field] or load(field)
end

-- Returns whether each line's item is listed and has no rules of its own.
function items.are_plain(lines)
  local loaded, plain = shard.items, true
  for i = 1, #lines - 1, 2 do
    local field = lines[i]
    plain = #(loaded[field] or load(field)).record == PLAIN_SIZE and plain
  end
  return plain
end

-- Adds each line's quantity, times these factors, to its item's held and sold
-- units, and takes the sum off the available ones.
function items.move(lines, to_held, to_sold)
  local loaded, taken, units = shard.items, to_held + to_sold, 0
  for i = 2, #lines, 2 do
    local field, quantity = lines[i - 1], lines[i]
    local item = loaded[field] or load(field)
    item.available = item.available - taken * quantity
    item.held = item.held + to_held * quantity
    item.sold = item.sold + to_sold * quantity
    units = units + quantity
  end
  shard.held, shard.sold = shard.held + to_held * units, shard.sold + to_sold * units
end

-- Puts the items that changed, and reports them to the ledger. store.put and
-- shard.report are written out, as this runs for every line of every cart.
function items.save()
  if not shard.changed then
    return
  end
  local values, writes, size, events = store.values, store.writes, store.write_count, shard.events
  local reported = events and #events
  for field, item in pairs(shard.items) do
    local before, stored, held, sold = item.record, values[field], item.held, item.sold
    local counts = pack(COUNTS, item.available, held, sold)
    local record = counts .. sub(before, AFTER_COUNTS)
    if record ~= stored and before ~= '' then
      if held < 0 or sold < 0 then
        error('a count would be negative')
      end
      values[field], writes[size + 1], writes[size + 2], size = record, field, record, size + 2
      if events then
        local redefined = before ~= stored
        events[reported + 1], events[reported + 2] = redefined and 'item' or 'counts', field
        events[reported + 3], reported = redefined and record or counts, reported + 3
      end
    end
  end
  store.write_count = size
end

return items
