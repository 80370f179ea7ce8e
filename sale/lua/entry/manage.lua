-- Entry: one operation on the shard as a whole.
--
-- Keys       the shard; in a redis-only sale's change, also the sorted set of its SKUs
-- Arguments  identity; mode as in finish.lua; caller as in log.lua; then, packed, what Go
--            has fetched and an array of the operation's name and values
-- Reply      as in batch.lua, with one status and one value
local answers = require('sale.operations.answers')
local catalog = require('sale.operations.catalog')
local finish = require('sale.model.finish')
local guard = require('sale.entry.guard')
local shard = require('sale.model.shard')
local stock = require('sale.operations.stock')
local store = require('sale.model.store')

local operations = { follow = catalog.follow, forget = catalog.forget, restock = stock.restock, count = stock.count }

operations.change, operations.create = catalog.change, catalog.change

local function each_transfer(step, other, totals)
  local results = {}
  for i = 1, #totals, 2 do
    results[#results + 1] = step(other, totals[i], totals[i + 1])
  end
  return answers.DONE, results
end

function operations.send(other, targets)
  return each_transfer(stock.send, other, targets)
end

function operations.receive(other, totals)
  return each_transfer(stock.receive, other, totals)
end

function operations.sweep()
  if shard.backlog_full then
    return answers.REFUSED, 'backlog_full'
  elseif shard.has_overdue_holds() then
    require('sale.model.sweep')()
  end
  return answers.DONE, 0
end

function operations.unretired(names)
  return require('sale.operations.retire').unknown(names)
end

function operations.retire(...)
  return require('sale.operations.retire').entries(...)
end

-- A sale without a ledger has no table in which to page through its items.
local function index_skus(key, change)
  local members = {}
  for i, field in ipairs(change.listed) do
    members[2 * i - 1], members[2 * i] = '0', string.sub(field, 2)
  end
  if #members > 0 then
    redis.call('ZADD', key, unpack(members))
  end
end

local function run(keys, mode, fetched, request)
  if shard.committed then
    require('sale.model.archive').supply(fetched)
  end
  local status, value, change = operations[request[1]](unpack(request, 2))
  if status == answers.REFUSED then
    -- Some of its steps may have been made, in memory. Reading the shard again drops them.
    local identity, now_us = store.get('\tsale'), 1000 * shard.now
    shard.begin(keys[1], now_us)
    if shard.load(identity) then
      shard.load_head()
      mode = ''
    end
  elseif change and keys[2] then
    store.flushing = true
    index_skus(keys[2], change)
  end
  return finish(mode, { 1, status, value })
end

return function(keys, args, now_us)
  local fetched, request = cmsgpack.unpack(args[4])
  local name = request[1]
  shard.begin(keys[1], now_us)
  local problem = shard.open(args[1], args[3])
  local may_set_rules = name == 'follow' or name == 'create' or (name == 'change' and request[3] >= 0)
  if problem == 'missing' and name == 'create' then
    shard.load_head()
    store.put('\tsale', args[1])
  elseif problem and not (problem == 'unapplied' and may_set_rules) then
    return cmsgpack.pack(problem)
  end
  return guard(run, keys, args[2], fetched, request)
end
