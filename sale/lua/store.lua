-- A shard of a sale is one hash, so it cannot be evicted, migrated or written
-- in part. This module caches its fields and gathers reads into one HMGET.
-- Writes wait for store.flush, so an error before that changes nothing.
--
-- A field that starts with a tab is Stockade's; any other is an order.
local store = { writes = {}, write_count = 0 }

-- unpack fails at 8,000 values.
local CHUNK = 2000
local WANTED = true

local values, wanted, wanted_count = {}, {}, 0
local writes = store.writes
local derived, deletions

local function fetch()
  for first = 1, wanted_count, CHUNK do
    local last = first + CHUNK - 1
    last = last < wanted_count and last or wanted_count
    local found = redis.call('HMGET', store.key, unpack(wanted, first, last))
    for i = first, last do
      values[wanted[i]] = found[i - first + 1]
    end
  end
  wanted_count = 0
end

-- Asks for a field to come with the next read.
function store.want(field)
  if values[field] == nil then
    values[field] = WANTED
    wanted_count = wanted_count + 1
    wanted[wanted_count] = field
  end
end

-- Returns the field's value, or false.
function store.get(field)
  local value = values[field]
  if value == nil or value == WANTED then
    store.want(field)
    fetch()
    return values[field]
  end
  return value
end

-- The log repeats these writes in order, so a field may be put more than once.
function store.put(field, value)
  if values[field] == WANTED then
    fetch()
  end
  values[field] = value
  local count = store.write_count
  writes[count + 1], writes[count + 2] = field, value
  store.write_count = count + 2
end

-- For what a rebuild can work out again, which the log leaves out. Get the field first.
function store.put_derived(field, value)
  values[field] = value
  derived = derived or {}
  derived[field] = value
end

function store.delete(field)
  deletions = deletions or {}
  deletions[#deletions + 1] = field
end

function store.flush()
  if derived then
    for field in pairs(derived) do
      store.put(field, values[field])
    end
  end
  for first = 1, store.write_count, CHUNK do
    redis.call('HSET', store.key, unpack(writes, first, math.min(first + CHUNK - 1, store.write_count)))
  end
  if deletions then
    redis.call('HDEL', store.key, unpack(deletions))
  end
end

return store
