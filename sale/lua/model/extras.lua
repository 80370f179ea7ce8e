-- Looks at terms that are more than plain items in a sale without limits.
local items = require('sale.model.items')
local settings = require('sale.model.settings')
local shard = require('sale.model.shard')

local function outside_window(window, field)
  if shard.now < window.starts then
    return 'not_started\t' .. string.sub(field, 2)
  elseif window.ends > 0 and shard.now >= window.ends then
    return 'ended\t' .. string.sub(field, 2)
  end
end

-- Returns a table of:
--   unknown  the refusal for an item that is not listed
--   closed   that for an item's window
--   uses     as in uses.lua
--   demand   the lines with what they use
--   short    the fields of the items that another shard is short of, if any
--   charges  as in coverage.lua, unless there are none
--   keyed    whether any of those counts by a key
--   fits_newcomer  whether a buyer with no orders is within them all
--
-- Old has the lines and the demand, by field, of an order that goes on. Up to their
-- quantities, they need not be on sale any more. With known_uses, the items' own are ignored.
return function(terms, old, known_uses)
  -- stylua: ignore
  local extras = { uses = known_uses or '', demand = terms, unknown = nil, closed = nil, short = nil, charges = nil,
    keyed = nil, fits_newcomer = true }
  for i = 2, #terms, 2 do
    local field = terms[i - 1]
    local found = settings.for_orders(items.get(field))
    if terms[i] > (old and old.lines[field] or 0) then
      extras.closed = extras.closed or outside_window(found, field)
    end
    if found.uses ~= '' and not known_uses then
      local text, refusal = require('sale.model.uses').of(field)
      extras.uses, extras.unknown = extras.uses .. (text or ''), extras.unknown or refusal
    end
  end
  if extras.uses ~= '' then
    extras.demand = require('sale.model.uses').demand(terms, extras.uses)
  end
  for i = 2, #extras.demand, 2 do
    local field = extras.demand[i - 1]
    local found = settings.for_orders(items.get(field))
    if found.short then
      extras.short = extras.short or {}
      extras.short[field] = true
    end
    if not found.listed and extras.demand[i] > (old and old.demand[field] or 0) then
      extras.unknown = extras.unknown or 'unknown_item\t' .. string.sub(field, 2)
    end
  end

  local charges = shard.limited and require('sale.model.coverage').charges(terms) or {}
  extras.charges = #charges > 0 and charges
  for _, charge in ipairs(charges) do
    extras.keyed = extras.keyed or charge.limit.by
    extras.fits_newcomer = extras.fits_newcomer and not charge.limit.by and charge.units <= charge.limit.max
  end
  return extras
end
