-- Removes settled orders and receipts from Redis. Go finds them in committed entries that
-- are old enough. Nothing is logged: what is retired is in SQL, wherever else it is.
local answers = require('sale.operations.answers')
local archive = require('sale.model.archive')
local orders = require('sale.model.orders')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local retire = {}

-- Answers with those of the names whose digest the archive lacks.
function retire.unknown(names)
  local unknown = {}
  for _, name in ipairs(names) do
    archive.want(name)
  end
  for _, name in ipairs(names) do
    unknown[#unknown + 1] = not archive.has(name) and name or nil
  end
  return answers.DONE, unknown
end

local function remove(field, name)
  store.delete(field)
  archive.add(name)
  shard.log.has_retired = 1
end

-- An order stays if it has changed since: a later entry retires it then.
local function retire_order(buyer, id, revision)
  local field = orders.field(buyer, id)
  local record = store.get(field)
  if record and select(2, struct.unpack('<c1I3', record)) == revision then
    if field == buyer and shard.limited then
      require('sale.model.usage').outlive_first(buyer)
    end
    remove(field, buyer .. '\t' .. id)
    shard.orders[field] = nil
    archive.add(buyer)
  end
end

-- Retires what the entries after one and up to another settled: triples of buyer, id
-- and revision, and the fields of receipts. Answers with the last entry that is done.
function retire.entries(epoch, after, through, next_time, settled, receipts)
  local state = archive.state()
  if epoch ~= shard.log.epoch or after ~= state.retired or through > shard.seq then
    return answers.REPLAYED, state.retired
  end
  for i = 1, #settled, 3 do
    local later = settled[i] .. '\t' .. settled[i + 1]
    store.want(settled[i])
    store.want(later)
    archive.want(settled[i])
    archive.want(later)
  end
  for _, field in ipairs(receipts) do
    archive.want(field)
  end
  for i = 1, #settled, 3 do
    retire_order(settled[i], settled[i + 1], settled[i + 2])
  end
  for _, field in ipairs(receipts) do
    remove(field, field)
  end
  state.retired, state.next_time = through, next_time
  archive.put()
  return answers.DONE, through
end

return retire
