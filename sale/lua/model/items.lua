-- Items and their counts. An item's field is \1 and its SKU. Its record is:
--
--   available, held, sold   available is negative while the item is short
--   declared, adjusted      their sum is the stock; restocks and counts adjust it
--   settings                see settings.lua; an item that is listed and has no rules has none
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local COUNTS, AFTER_COUNTS = '<i6i6i6', 19

local items = { PLAIN_SIZE = 29, AFTER_COUNTS = AFTER_COUNTS, get = false, move = false, save = false }

-- The record of an item that was never listed is ''.
function items.get(field)
  local item = shard.items[field]
  if not item then
    local record, available, held, sold = store.get(field), 0, 0, 0
    if record then
      available, held, sold = struct.unpack(COUNTS, record)
    end
    item = { available = available, held = held, sold = sold, record = record or '' }
    shard.items[field] = item
  end
  return item
end

-- Adds each line's quantity, times these factors, to its item's held and sold
-- units, and takes the sum off the available ones.
function items.move(lines, to_held, to_sold)
  local loaded, units = shard.items, 0
  for i = 2, #lines, 2 do
    local item, quantity = loaded[lines[i - 1]] or items.get(lines[i - 1]), lines[i]
    item.available = item.available - (to_held + to_sold) * quantity
    item.held, item.sold = item.held + to_held * quantity, item.sold + to_sold * quantity
    units = units + quantity
  end
  shard.held, shard.sold = shard.held + to_held * units, shard.sold + to_sold * units
end

-- Puts the items that changed, and reports them to the ledger.
function items.save()
  if not shard.changed then
    return
  end
  local values, pack, sub = store.values, struct.pack, string.sub
  for field, item in pairs(shard.items) do
    local before = item.record
    local record = pack('<i6i6i6c0', item.available, item.held, item.sold, sub(before, AFTER_COUNTS))
    if record ~= values[field] and before ~= '' then
      assert(item.held >= 0 and item.sold >= 0, 'a count would be negative')
      if shard.events then
        local redefined = before ~= values[field]
        local brief = not redefined and #record > items.PLAIN_SIZE and sub(record, 1, AFTER_COUNTS - 1)
        shard.report(redefined and 'item' or 'counts', field, brief or record)
      end
      store.put(field, record)
    end
  end
end

return items
