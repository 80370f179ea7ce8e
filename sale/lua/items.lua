-- Items, and the terms of an order: a tally of lines, debits and credits.
--
-- \ti:SKU  available,held,sold,listed,per buyer,starts,ends,declared,restocked
local sale = require('sale.sale')
local store = require('sale.store')

local items = { get = false, add = false, move = false, terms = false }

-- An item that was never listed has all zeros. A ninth key would double the table's size.
function items.get(sku)
  local item = sale.items[sku]
  if not item then
    local field = '\ti:' .. sku
    local available, held, sold, settings, per_buyer, starts, ends =
      string.match(store.get(field) or '0,0,0,0,0,0,0,0,0', '^(%d+),(%d+),(%d+),(%d,(%d+),(%d+),(%d+),.*)$')
    item = {
      field = field,
      available = available + 0,
      held = held + 0,
      sold = sold + 0,
      settings = settings,
      per_buyer = per_buyer + 0,
      window = (starts ~= '0' or ends ~= '0') and { starts = starts + 0, ends = ends + 0 },
      changed = false,
    }
    sale.items[sku] = item
  end
  return item
end

-- Adds units to one of an item's counts.
function items.add(item, count, quantity)
  item[count] = item[count] + quantity
  if not item.changed then
    item.changed = true
    sale.changed_items[#sale.changed_items + 1] = item
  end
end

-- Moves the units of an order, or of several like it, between 'available', 'held' and 'sold'.
function items.move(terms, from, to, orders)
  for i = 1, #terms do
    local line = terms[i]
    local item, units = line.item or items.get(line.sku), line.quantity * (orders or 1)
    items.add(item, from, -units)
    item[to] = item[to] + units
  end
end

-- Returns an array of lines, with their total as units. Orders in a batch mostly
-- share their terms, so each text is parsed once.
function items.terms(text)
  local terms = sale.terms[text]
  if not terms then
    terms = { nil, text = text, units = 0, closed = nil, amounts = nil }
    for amount, kind, name in string.gmatch(text, '(%d+):(%a)([^\31]+)') do
      if kind == 'i' then
        terms[#terms + 1] = { sku = name, quantity = amount + 0, item = false }
        terms.units = terms.units + amount
        store.want('\ti:' .. name)
      else
        terms.amounts = terms.amounts or {}
        terms.amounts[#terms.amounts + 1] = { kind = kind, name = name, amount = amount + 0 }
      end
    end
    sale.terms[text] = terms
  end
  return terms
end

function sale.save_items()
  local changed = sale.changed_items
  for i = 1, #changed do
    local item = changed[i]
    assert(item.available >= 0 and item.held >= 0 and item.sold >= 0, 'a count would be negative')
    store.put(item.field, string.format('%d,%d,%d,%s', item.available, item.held, item.sold, item.settings))
  end
end

return items
