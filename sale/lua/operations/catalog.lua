-- Changes to the sale's rules, limits and list of items. Go works out the steps of a
-- change; all of them happen, or none. Shard 0 numbers each change. In a sharded sale it
-- keeps it until the other shards have made the same steps, for items without stock.
--
-- \tcatalog  the number of the last change; that of the last Apply; listed items; the total stock
-- \tc:N      the steps of a change that some shard may lack
local answers = require('sale.operations.answers')
local items = require('sale.model.items')
local settings = require('sale.model.settings')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local RECORD = '<I6I6I4i8'
local MAX_STOCK, MAX_ITEMS = 1e12, 2000000

local catalog = {}

function catalog.state()
  local state = shard.cached('catalog')
  if not state.version then
    state.version, state.applied, state.listed, state.stock =
      struct.unpack(RECORD, store.get('\tcatalog') or string.rep('\0', 24))
    state.shards = string.match(store.get('\tsale'), '^[^,]*,[^,]*,(%d+)') + 0
    state.is_home = string.find(store.get('\tsale'), '^[^,]*,[^,]*,%d+,0,') ~= nil
  end
  return state
end

function catalog.put()
  local state = catalog.state()
  shard.persist('\tcatalog', struct.pack(RECORD, state.version, state.applied, state.listed, state.stock))
end

-- Gives an item new settings, and moves any difference in its stock into or out of the
-- available units. Returns a refusal if the stock would be too large.
function catalog.resettle(field, item, new)
  local old, state = settings.of(item), catalog.state()
  local change = new.declared + new.adjusted - old.declared - old.adjusted
  if new.declared + new.adjusted > MAX_STOCK then
    return string.format('invalid\tthe stock of "%s" would pass %d', string.sub(field, 2), MAX_STOCK)
  end
  if settings.set(item, new) then
    shard.changed = true
    item.available, state.stock = item.available + change, state.stock + change
    state.listed = state.listed + (new.listed and 1 or 0) - (old.listed and 1 or 0)
  end
end

local function set(field, value)
  if (store.get(field) or '') ~= value then
    shard.persist(field, value)
  end
end

local ITEM_LIMITS, NAMED_LIMITS = 1, 2

-- Changes those parts of the rules that are given: see shard.lua.
local function set_rules(paused, limits, from_spec)
  local current = store.get('\trules') or '\0\0'
  local ever_set = string.char(math.max(string.byte(current, 2), limits or 0))
  set('\trules', (paused or string.sub(current, 1, 1)) .. ever_set .. (from_spec or string.sub(current, 3)))
end

local function has_orders(item)
  return item.held + item.sold > 0
end

-- Voids a limit's counters, so that each buyer's is recounted from their orders.
local function restart(name)
  local record = store.get('\tn:' .. name)
  if record then
    set('\tn:' .. name, struct.pack('<I6B', shard.seq + 1, 1) .. string.sub(record, 8))
  end
end

-- Each step gets a name and a value, and may return a refusal.
local steps = {}

function steps.rules(_, from_spec)
  set_rules(nil, nil, from_spec)
end

function steps.paused(_, flag)
  set_rules(flag)
end

-- The value is the declared stock and the definition.
function steps.item(field, value, change)
  local item = items.get(field)
  local new, declared, at = settings.of(item), struct.unpack('<I5', value)
  local was_limited = settings.rules(new.definition) > 0
  new.listed, new.definition = true, string.sub(value, at)
  local per_buyer, _, _, used = settings.rules(new.definition)
  if per_buyer > 0 and not was_limited then
    new.since, new.predated = shard.seq + 1, has_orders(item)
    set_rules(nil, ITEM_LIMITS)
  end
  if catalog.state().is_home then
    if declared < new.declared and item.available < new.declared - declared then
      change.short = string.format(
        '%s\t%s\t%d\t%d\t0',
        change.short or 'sold_out',
        string.sub(field, 2),
        math.max(item.available, 0),
        new.declared - declared
      )
    end
    new.declared = declared
    change.users[#change.users + 1] = used ~= '' and field or nil
  end
  change.listed[#change.listed + 1] = field
  return catalog.resettle(field, item, new)
end

function steps.delist(field)
  local item = items.get(field)
  if item.record == '' then
    return 'unknown_item\t' .. string.sub(field, 2)
  end
  local new = settings.of(item)
  new.listed = false
  return catalog.resettle(field, item, new)
end

-- Tells every shard whether shard 0 is short of an item.
function steps.short(field, flag)
  local item = items.get(field)
  local new = settings.of(item)
  new.short = flag == '\1'
  if catalog.state().is_home and not new.short and item.available < 0 then
    return 'sold_out\t' .. string.sub(field, 2) .. '\t0\t0\t0'
  end
  return catalog.resettle(field, item, new)
end

-- The value is what a spec says of the limit, or '' to remove it.
function steps.limit(name, value)
  local field = '\tn:' .. name
  local old = store.get(field)
  if value == '' then
    return set(field, '')
  end
  set(field, (old and string.sub(old, 1, 7) or struct.pack('<I6B', shard.seq + 1, 0)) .. value)
  set_rules(nil, NAMED_LIMITS)
  local after_max = struct.size('<I6BI5') + 1
  if old and string.sub(old, after_max) ~= string.sub(store.get(field), after_max) then
    restart(name)
  end
end

local function set_covered(sku, name, covered)
  local names, kept, was_covered = store.get('\2' .. sku) or '', '', false
  for other in string.gmatch(names, '([^\t]*)\t') do
    was_covered, kept = was_covered or other == name, other == name and kept or kept .. other .. '\t'
  end
  if covered ~= was_covered then
    set('\2' .. sku, covered and kept .. name .. '\t' or kept)
    if has_orders(sku == '' and shard or items.get('\1' .. sku)) then
      restart(name)
    end
  end
end

-- The name is the limit's, and the value a SKU, or '' for every item.
function steps.cover(name, sku)
  set_covered(sku, name, true)
end

function steps.uncover(name, sku)
  set_covered(sku, name, false)
end

steps.record = set

-- Only Go reads the record of the last spec, and only on shard 0.
function steps.spec(_, value)
  if catalog.state().is_home then
    set('\tspec', value)
  end
end

local function check_uses(field)
  local text, refusal = require('sale.model.uses').of(field)
  local demand = require('sale.model.uses').demand({ field, 1 }, text or '')
  for i = 2, #demand, 2 do
    if items.get(demand[i - 1]).record == '' then
      return string.format(
        'invalid\tthe item "%s" uses "%s", which the sale does not have',
        string.sub(field, 2),
        string.sub(demand[i - 1], 2)
      )
    end
  end
  return refusal
end

-- Makes the steps in text, which are triples of kind, name and value. Returns a refusal, or nil and what changed.
local function make(text)
  local list, change = cmsgpack.unpack(text), { listed = {}, users = {} }
  for i = 1, #list, 3 do
    if list[i] == 'cover' or list[i] == 'uncover' then
      store.want('\1' .. list[i + 2])
      store.want('\2' .. list[i + 2])
    elseif list[i] == 'item' or list[i] == 'delist' then
      store.want(list[i + 1])
    end
  end
  local refusal
  for i = 1, #list, 3 do
    refusal = refusal or steps[list[i]](list[i + 1], list[i + 2], change)
  end
  for _, field in ipairs(change.users) do
    refusal = refusal or check_uses(field)
  end
  if catalog.state().listed > MAX_ITEMS then
    refusal = refusal or string.format('invalid\ta sale lists at most %d items', MAX_ITEMS)
  end
  return refusal or change.short, change
end

-- Numbers a change that shard 0 has made, and keeps it for the other shards.
function catalog.publish(text)
  local state = catalog.state()
  state.version = state.version + 1
  if state.shards > 1 then
    shard.persist(string.format('\tc:%d', state.version), text)
  end
end

-- Makes a change on shard 0. For an Apply, applied is the number that Go's plan rests
-- on, and the answer is the new one; otherwise it is -1. The event is a kind, or ''.
function catalog.change(text, applied, event, event_value)
  local state = catalog.state()
  if applied >= 0 and applied ~= state.applied then
    return answers.REFUSED, 'replan'
  end
  local refusal, change = make(text)
  if refusal then
    return answers.REFUSED, refusal
  end
  -- The first Apply is always passed on, in case an upgrade has left the shards' rules unlike.
  local changed = shard.changed
  if not changed and (applied < 0 or state.applied > 0) then
    return answers.REPLAYED, state.applied, change
  end
  state.applied = state.applied + (applied >= 0 and 1 or 0)
  catalog.publish(text)
  catalog.put()
  if changed and event ~= '' then
    shard.emit(event, '', event_value)
  end
  return answers.DONE, state.applied, change
end

-- Makes a change of shard 0's on another shard, if it is the next. Answers with the last one made.
function catalog.follow(text, version)
  local state = catalog.state()
  if version == state.version + 1 then
    assert(not make(text), 'a shard cannot follow the catalog')
    state.version = version
    catalog.put()
  end
  return answers.DONE, state.version
end

-- Drops the changes up to one that all shards have.
function catalog.forget(version)
  while store.get(string.format('\tc:%d', version)) do
    set(string.format('\tc:%d', version), '')
    version = version - 1
  end
  return answers.DONE, version
end

return catalog
