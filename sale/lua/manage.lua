-- Entry: one operation on the shard as a whole.
--
-- Arguments  identity, flags, then one of
--              apply    'starts,ends,per buyer,hold,max backlog', items as in stock.declare
--              create   the same, for a sale without a ledger that may not exist yet
--              follow   shard 0's rules, and its items if they differ
--              pause    1 or 0
--              restock  id, SKU, quantity
--              send     shard, then SKU and target for each item
--              receive  shard, then SKU and total for each item
--              sweep
--              scan     cursor, count
-- Reply      the operation's answers, then see sale.finish
local sale = require('sale.sale')
local store = require('sale.store')

local TOLERATED = { apply = 'unapplied', follow = 'unapplied', scan = 'halted' }

local operations = {}

local function current_rules()
  local version, items_version, paused, settings =
    string.match(store.get(sale.RULES) or '0,0,0,,none', '^(%d+),(%d+),(%d),(.*),%a+$')
  return version + 0, items_version + 0, paused, settings
end

local function put_rules(...)
  sale.record(sale.RULES, string.format('%d,%d,%s,%s,%s', ...))
end

function operations.apply(args)
  if sale.has_overdue_holds() then
    require('sale.sweep')()
  end
  local refusal, items_changed = require('sale.stock').declare(args, 5)
  if refusal then
    return { refusal }
  end
  local version, items_version, paused, settings = current_rules()
  if items_changed or settings ~= args[4] then
    put_rules(version + 1, items_version + (items_changed and 1 or 0), paused, args[4], 'applied')
  end
  return { '+' }
end
operations.create = operations.apply

function operations.follow(args)
  local version, items_version = current_rules()
  local new_version, new_items_version = string.match(args[4], '^(%d+),(%d+)')
  if new_version + 0 > version then
    if #args > 4 then
      require('sale.stock').declare(args, 5)
    elseif new_items_version + 0 > items_version then
      return { 'items_needed' }
    end
    store.put(sale.RULES, args[4])
  end
  return { '+' }
end

function operations.pause(args)
  local version, items_version, paused, settings = current_rules()
  if paused ~= args[4] then
    put_rules(version + 1, items_version, args[4], settings, args[4] == '1' and 'paused' or 'resumed')
  end
  return { '+' }
end

function operations.restock(args)
  return { require('sale.stock').restock(args[4], args[5], args[6]) }
end

function operations.send(args)
  local totals = {}
  for i = 5, #args, 2 do
    totals[#totals + 1] = require('sale.stock')[args[3]](args[4], args[i], args[i + 1] + 0)
  end
  return totals
end
operations.receive = operations.send

function operations.sweep()
  if sale.backlog_full then
    return { 'backlog_full' }
  elseif sale.has_overdue_holds() then
    require('sale.sweep')()
  end
  return { '+' }
end

-- Answers the next cursor, then the field and record of each order.
function operations.scan(args)
  local page = redis.call('HSCAN', store.key, args[4], 'MATCH', '[^\t]*', 'COUNT', args[5])
  table.insert(page[2], 1, page[1])
  return page[2]
end

return function(keys, args, now_us)
  local identity, flags, name = args[1], args[2], args[3]
  sale.begin(keys[1], now_us)
  local problem = sale.open(identity)
  if problem == 'missing' and name == 'create' then
    store.put(sale.IDENTITY, identity)
  elseif problem and problem ~= TOLERATED[name] then
    return problem
  end
  return sale.finish(operations[name](args), flags)
end
