-- Which limits cover which items. There are an item's own limit for each buyer, and
-- named ones; the sale's own limit for each buyer is the one whose name is empty.
--
-- \tn:NAME  a named limit
-- \2SKU     the names of the limits that list the SKU, each ended by a tab
-- \2        those of the limits that cover every item
--
-- A limit's since is the entry from which its counters are kept. It is predated if
-- orders that it covers may have come before that: see usage.lua.
local items = require('sale.model.items')
local settings = require('sale.model.settings')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

-- since; predated; then what a spec says: max; by; calendar; zone
local LIMIT = '<I6BI5sss'

local coverage = {}

local function named(name)
  local loaded = shard.cached('named limits')
  local record = not loaded[name] and store.get('\tn:' .. name)
  if record then
    local since, predated, max, by, calendar, zone = struct.unpack(LIMIT, record)
    loaded[name] = {
      counter = 'n' .. name,
      name = name,
      max = max,
      since = since,
      predated = predated == 1,
      by = by ~= '' and by,
      calendar = calendar ~= '' and calendar,
      zone = zone,
    }
  end
  return loaded[name]
end

local function own_limit(field)
  local found = settings.for_orders(items.get(field))
  local max = found.per_buyer
  return max > 0
    and { counter = field, name = string.sub(field, 2), max = max, since = found.since, predated = found.predated }
end

-- Returns a charge for each limit that covers any of the lines, the items' own first:
-- the limit, the units that it counts, and the fields of the items that they are of.
function coverage.charges(lines)
  local charges = { nil }
  for i = 2, #lines, 2 do
    local limit = own_limit(lines[i - 1])
    charges[#charges + 1] = limit and { limit = limit, units = lines[i] } or nil
  end
  if not shard.named_limits then
    return charges
  end

  local by_limit = {}
  store.want('\2')
  for i = 2, #lines, 2 do
    store.want('\2' .. string.sub(lines[i - 1], 2))
  end
  for i = 2, #lines, 2 do
    local names = (store.get('\2') or '') .. (store.get('\2' .. string.sub(lines[i - 1], 2)) or '')
    for name in string.gmatch(names, '([^\t]*)\t') do
      local limit = named(name)
      if limit and not by_limit[limit] then
        by_limit[limit] = { limit = limit, units = 0, fields = {} }
        charges[#charges + 1] = by_limit[limit]
      end
      local charge = by_limit[limit or false]
      if charge and not charge.fields[lines[i - 1]] then
        charge.units, charge.fields[lines[i - 1]] = charge.units + lines[i], true
      end
    end
  end
  return charges
end

return coverage
