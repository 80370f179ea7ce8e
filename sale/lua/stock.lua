-- Changes to the stock and to the list of items. All stock is declared and
-- restocked on shard 0, and reaches the others by transfer.
--
-- \tskus   the listed SKUs, joined by tabs
-- \tr:ID   a restock: quantity:SKU
-- \tt:SKU  a tally of all units ever sent to and got from each shard
--
-- A change that needs more units than are available here is refused as
-- short \t SKU \t UNITS, which repeats for each such item.
local items = require('sale.items')
local sale = require('sale.sale')
local store = require('sale.store')
local tally = require('sale.tally')

local MAX_STOCK = 1e12
local SKUS = '\tskus'

local stock = {}

local function split_settings(item)
  local rules, declared, restocked = string.match(item.settings, '^(.*),(%d+),(%-?%d+)$')
  return rules, declared + 0, restocked + 0
end

-- Returns the settings that an item would have, and by how much its stock would change.
local function plan(item, rules, declared, restocked)
  local _, old_declared, old_restocked = split_settings(item)
  return {
    item = item,
    settings = string.format('%s,%d,%d', rules, declared, restocked),
    delta = declared + restocked - old_declared - old_restocked,
    stock = declared + restocked,
  }
end

-- Carries out all plans, by SKU, or returns a refusal.
local function carry_out(skus, plans)
  local short = {}
  for _, sku in ipairs(skus) do
    if plans[sku].stock > MAX_STOCK then
      return string.format('invalid\tthe stock of "%s" would pass %d', sku, MAX_STOCK)
    elseif plans[sku].item.available + plans[sku].delta < 0 then
      short[#short + 1] = string.format('\t%s\t%d', sku, -plans[sku].delta)
    end
  end
  if #short > 0 then
    return 'short' .. table.concat(short)
  end
  for _, sku in ipairs(skus) do
    local change = plans[sku]
    if change.settings ~= change.item.settings then
      change.item.settings = change.settings
      items.add(change.item, 'available', change.delta)
    end
  end
end

-- Lists the items in args from first on, as SKU, 'per buyer,starts,ends' and
-- stock, and drops the others. Returns a refusal, or nil and whether anything changed.
function stock.declare(args, first)
  local skus, plans = {}, {}
  for i = first, #args, 3 do
    skus[#skus + 1] = args[i]
    store.want('\ti:' .. args[i])
  end
  local listed, was_listed = table.concat(skus, '\t'), store.get(SKUS) or ''
  local changed = listed ~= was_listed
  for i = first, #args, 3 do
    local item = items.get(args[i])
    local _, _, restocked = split_settings(item)
    plans[args[i]] = plan(item, '1,' .. args[i + 1], args[i + 2] + 0, restocked)
    changed = changed or plans[args[i]].settings ~= item.settings
  end
  for sku in string.gmatch(was_listed, '[^\t]+') do
    if not plans[sku] then
      skus[#skus + 1] = sku
      plans[sku] = plan(items.get(sku), '0,0,0,0', 0, 0)
    end
  end
  local refusal = carry_out(skus, plans)
  if not refusal and listed ~= was_listed then
    store.put(SKUS, listed)
  end
  return refusal, changed
end

-- Returns '+' and the item's stock, '=' and that for a replay, or a refusal.
function stock.restock(id, sku, quantity)
  local field, request, item = '\tr:' .. id, quantity .. ':' .. sku, items.get(sku)
  local rules, declared, restocked = split_settings(item)
  local earlier = store.get(field)
  if earlier then
    return earlier == request and string.format('=%d', declared + restocked) or 'id_conflict'
  elseif string.find(rules, '^0') then
    return 'unknown_item\t' .. sku
  elseif sale.backlog_full then
    return 'backlog_full'
  end
  local change = plan(item, rules, declared, restocked + quantity)
  local refusal = carry_out({ sku }, { [sku] = change })
  if refusal then
    return refusal
  end
  sale.record(field, request)
  return string.format('+%d', change.stock)
end

-- Raises the total sent to a shard towards a target, as far as units are
-- available, and returns the total. Totals make transfers safe to repeat.
function stock.send(shard, sku, target)
  local item, transfers = items.get(sku), tally.parse(store.get('\tt:' .. sku))
  local sent = transfers['s' .. shard] or 0
  local units = math.min(target - sent, item.available)
  if units <= 0 then
    return sent
  end
  items.add(item, 'available', -units)
  tally.add(transfers, 's' .. shard, units)
  store.put('\tt:' .. sku, tally.format(transfers))
  return sent + units
end

-- Takes in what is missing from the committed total that a shard has sent here.
function stock.receive(shard, sku, total)
  local transfers = tally.parse(store.get('\tt:' .. sku))
  local units = total - (transfers['g' .. shard] or 0)
  if units > 0 then
    items.add(items.get(sku), 'available', units)
    tally.add(transfers, 'g' .. shard, units)
    store.put('\tt:' .. sku, tally.format(transfers))
  end
  return total
end

return stock
