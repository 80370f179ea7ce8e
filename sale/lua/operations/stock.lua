-- Changes to the stock. All of it is declared, restocked and counted on shard 0, and
-- reaches the other shards by transfer.
--
-- \tr:ID   the receipt of a restock: its quantity and SKU
-- \to:ID   the receipt of counts: a digest of the request
-- \tt:SKU  a tally of all units ever sent to and got from each shard
local answers = require('sale.operations.answers')
local catalog = require('sale.operations.catalog')
local items = require('sale.model.items')
local receipts = require('sale.model.receipts')
local settings = require('sale.model.settings')
local shard = require('sale.model.shard')
local store = require('sale.model.store')
local tally = require('sale.model.tally')

local REFUSED, DONE = answers.REFUSED, answers.DONE

local stock = {}

-- Returns whether a request has been made before, or nil and a refusal.
local function replayed(field, request)
  local earlier, refusal = receipts.find(field)
  if earlier then
    return earlier == request or nil, earlier ~= request and 'id_conflict'
  end
  return false, refusal or (shard.backlog_full and 'backlog_full')
end

-- Answers with the item's stock.
function stock.restock(id, sku, quantity)
  local receipt, request, item = '\tr:' .. id, struct.pack('<i6c0', quantity, sku), items.get('\1' .. sku)
  local new = settings.of(item)
  local again, refusal = replayed(receipt, request)
  if again then
    return answers.REPLAYED, new.declared + new.adjusted
  end
  new.adjusted = new.adjusted + quantity
  local lacks_units = quantity < 0 and item.available < -quantity
  refusal = refusal
    or (item.record == '' and 'unknown_item\t' .. sku)
    or (lacks_units and string.format('sold_out\t%s\t%d\t%d\t0', sku, math.max(item.available, 0), -quantity))
    or catalog.resettle('\1' .. sku, item, new)
  if refusal then
    return REFUSED, refusal
  end
  catalog.put()
  receipts.keep(receipt, request)
  return DONE, new.declared + new.adjusted
end

-- Sets what is on hand of some items, which is their stock less all that is sold. The
-- counts are triples of SKU, units on hand, and units that the other shards have sold.
function stock.count(id, part, request, counts)
  local receipt = '\to:' .. id .. part
  local again, refusal = replayed(receipt, request)
  if again or refusal then
    return again and answers.REPLAYED or REFUSED, refusal or 0
  end
  for i = 1, #counts, 3 do
    store.want('\1' .. counts[i])
  end
  local now_short = {}
  for i = 1, #counts, 3 do
    local field, on_hand = '\1' .. counts[i], counts[i + 1]
    local item = items.get(field)
    local new = settings.of(item)
    local adjusted = on_hand + item.sold + counts[i + 2] - new.declared
    if catalog.state().shards > 1 and not new.short and item.available + adjusted - new.adjusted < 0 then
      new.short = true
      for _, value in ipairs({ 'short', field, '\1' }) do
        now_short[#now_short + 1] = value
      end
    end
    new.adjusted = adjusted
    refusal = (item.record == '' and 'unknown_item\t' .. counts[i]) or catalog.resettle(field, item, new)
    if refusal then
      return REFUSED, refusal
    end
    shard.emit('counted', id, struct.pack('<i6c0', on_hand, counts[i]))
  end
  if #now_short > 0 then
    catalog.publish(cmsgpack.pack(now_short))
  end
  catalog.put()
  receipts.keep(receipt, request)
  return DONE, 0
end

local function move(sku, key, units)
  local transfers, item = tally.decode(store.get('\tt:' .. sku)), items.get('\1' .. sku)
  if item.record == '' then -- the units have overtaken the change that lists the item
    settings.set(item, settings.of(item))
  end
  item.available = item.available + (string.sub(key, 1, 1) == 's' and -units or units)
  tally.add(transfers, key, units)
  shard.persist('\tt:' .. sku, tally.encode(transfers))
end

local function total_of(sku, key)
  return tally.decode(store.get('\tt:' .. sku))[key] or 0
end

-- Raises the total sent to a shard towards a target, as far as units are
-- available, and returns the total. Totals make transfers safe to repeat.
function stock.send(other, sku, target)
  local sent = total_of(sku, 's' .. other)
  local units = math.max(math.min(target - sent, items.get('\1' .. sku).available), 0)
  if units > 0 then
    move(sku, 's' .. other, units)
  end
  return sent + units
end

-- Takes in what is missing from the committed total that a shard has sent here.
function stock.receive(other, sku, total)
  local units = total - total_of(sku, 'g' .. other)
  if units > 0 then
    move(sku, 'g' .. other, units)
  end
  return total
end

return stock
