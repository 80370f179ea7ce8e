-- Items that draw on others. An order keeps what its lines used when it was placed,
-- so a later change to an item does not change what the order gives back.
--
-- As text, uses are triples: the line's field, the used item's, and how many of
-- those each unit of the line takes.
local items = require('sale.model.items')
local settings = require('sale.model.settings')
local tally = require('sale.model.tally')

local TRIPLE = '<ssi7'
-- These also end the walk through an item that uses itself.
local MAX_DEPTH, MAX_USED = 8, 100
-- More than any stock, and still exact.
local TOO_MANY = 1e15

local uses = {}

-- Adds to a tally all that so many units of an item draw on, at any depth. Returns false if that is too much.
local function expand(field, units, used, depth)
  local _, _, _, text = settings.rules(settings.of(items.get(field)).definition)
  local direct = tally.decode(text)
  for _, other in ipairs(direct) do
    local quantity = math.min(units * direct[other], TOO_MANY)
    tally.add(used, other, quantity)
    used.steps = used.steps + 1
    if depth == MAX_DEPTH or used.steps > MAX_USED or not expand(other, quantity, used, depth + 1) then
      return false
    end
  end
  return true
end

-- Returns the text of what an item uses, or nil and a refusal.
function uses.of(field)
  local used, text = { steps = 0 }, ''
  if not expand(field, 1, used, 1) then
    local message = 'invalid\tthe item "%s" uses itself, or more than %d others, or goes more than %d deep'
    return nil, string.format(message, string.sub(field, 2), MAX_USED, MAX_DEPTH)
  end
  for _, other in ipairs(used) do
    text = text .. struct.pack(TRIPLE, field, other, math.min(used[other], TOO_MANY))
  end
  return text
end

-- Returns lines with what they use added, and each item once.
function uses.demand(lines, text)
  local quantities, total = {}, {}
  for i = 2, #lines, 2 do
    quantities[lines[i - 1]] = lines[i]
    tally.add(total, lines[i - 1], lines[i])
  end
  local at = 1
  while at <= #text do
    local line, other, each
    line, other, each, at = struct.unpack(TRIPLE, text, at)
    if quantities[line] then
      tally.add(total, other, math.min(quantities[line] * each, TOO_MANY))
    end
  end
  local demand = {}
  for i, field in ipairs(total) do
    demand[2 * i - 1], demand[2 * i] = field, total[field]
  end
  return demand
end

return uses
