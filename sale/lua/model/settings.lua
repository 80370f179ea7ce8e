-- All of an item's record but its counts: see items.lua. Most items have only a stock.
local items = require('sale.model.items')

-- declared; adjusted
local STOCK = '<I5i6'
-- delisted; short, which tells the other shards that shard 0 is; then since and
-- predated, which belong to the item's limit as in limits.lua; then the definition
local STATE = '<BBI6B'
-- What a spec says of an item: per buyer; starts; ends; then its uses, as a tally
local DEFINITION = '<I5I6I6'

local NO_RULES = string.rep('\0', 17)

-- These last from call to call in a Function, which is safe because they depend on the text alone.
local known, known_count, MAX_KNOWN = {}, 0, 256

local settings = {}

function settings.of(item)
  local record = item.record
  -- stylua: ignore
  local found = { declared = 0, adjusted = 0, listed = record ~= '', short = false, since = 0, predated = false,
    definition = NO_RULES }
  if record ~= '' then
    found.declared, found.adjusted = struct.unpack(STOCK, record, items.AFTER_COUNTS)
  end
  if #record > items.PLAIN_SIZE then
    local delisted, short, since, predated, at = struct.unpack(STATE, record, items.PLAIN_SIZE + 1)
    found.listed, found.short, found.since, found.predated = delisted == 0, short == 1, since, predated == 1
    found.definition = string.sub(record, at)
  end
  return found
end

-- Returns what orders need of an item, for nobody to change: its settings, with the parts of its
-- definition. Most items of a sale have the same, so each text is read once.
function settings.for_orders(item)
  local record = item.record
  local text = record == '' and 'never listed' or string.sub(record, items.PLAIN_SIZE + 1)
  local found = known[text]
  if not found then
    found = settings.of(item)
    found.per_buyer, found.starts, found.ends, found.uses = settings.rules(found.definition)
    if known_count == MAX_KNOWN then
      known, known_count = {}, 0
    end
    known[text], known_count = found, known_count + 1
  end
  return found
end

-- Returns a definition's limit for each buyer, the start and end of its window, and its uses.
function settings.rules(definition)
  local per_buyer, starts, ends, at = struct.unpack(DEFINITION, definition)
  return per_buyer, starts, ends, string.sub(definition, at)
end

local function byte_of(flag)
  return flag and 1 or 0
end

-- Changes the item, which items.save then puts.
function settings.set(item, new)
  local record = string.rep('\0', items.AFTER_COUNTS - 1) .. struct.pack(STOCK, new.declared, new.adjusted)
  if not new.listed or new.short or new.definition ~= NO_RULES then
    local state = struct.pack(STATE, byte_of(not new.listed), byte_of(new.short), new.since, byte_of(new.predated))
    record = record .. state .. new.definition
  end
  local changed = string.sub(record, items.AFTER_COUNTS) ~= string.sub(item.record, items.AFTER_COUNTS)
  if changed then
    item.record = record
  end
  return changed
end

return settings
