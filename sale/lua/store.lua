-- A shard of a sale is one hash, so it cannot be evicted, migrated or written
-- in part. This module caches its fields and gathers reads into one HMGET.
-- Writes wait for store.flush, so an error before that changes nothing.
--
-- A field that starts with a tab is Stockade's; any other is an order.
--
-- A script builds every table anew for each call, and growing one costs more than
-- filling it. So the modules that every order needs make room at once.
local store = {
  key = false,
  values = false,
  wanted = false,
  wanted_count = 0,
  writes = false,
  write_count = 0,
  derived = false,
  deletions = false,
  fetch = false,
}

-- Forgets the last shard, and wants the fields that sale.lua always reads.
function store.begin(key)
  store.key, store.derived, store.deletions = key, false, false
  store.values = { ['\tsale'] = true, ['\trules'] = true, ['\thead'] = true, ['\tlog'] = true, ['\truns'] = nil }
  store.wanted, store.wanted_count = { '\tsale', '\trules', '\thead', '\tlog', nil, nil }, 4
  store.writes, store.write_count = { nil, nil, nil, nil, nil, nil, nil, nil }, 0
end

-- Reads the wanted fields, and in the same command those of an array, which it
-- does not cache. It returns their values.
function store.fetch(others)
  local wanted, values, count = store.wanted, store.values, store.wanted_count
  store.wanted_count = 0
  if others then
    local offset = #others
    for i = 1, count do
      others[offset + i] = wanted[i]
    end
    local found = redis.call('HMGET', store.key, unpack(others))
    for i = 1, count do
      values[wanted[i]] = found[offset + i]
    end
    return found
  end
  -- unpack fails at 8,000 values.
  for first = 1, count, 2000 do
    local found = redis.call('HMGET', store.key, unpack(wanted, first, math.min(first + 1999, count)))
    for i = 1, #found do
      values[wanted[first + i - 1]] = found[i]
    end
  end
end

-- Asks for a field to come with the next read. Until then its value is true.
function store.want(field)
  if store.values[field] == nil then
    store.values[field] = true
    store.wanted_count = store.wanted_count + 1
    store.wanted[store.wanted_count] = field
  end
end

-- Returns the field's value, or false.
function store.get(field)
  local value = store.values[field]
  if value == nil or value == true then
    store.want(field)
    store.fetch()
    return store.values[field]
  end
  return value
end

-- The log repeats these writes in order, so a field may be put more than once.
function store.put(field, value)
  local values, writes, count = store.values, store.writes, store.write_count
  if values[field] == true then
    store.fetch()
  end
  values[field], writes[count + 1], writes[count + 2] = value, field, value
  store.write_count = count + 2
end

-- For what a rebuild can work out again, which the log leaves out. Get the field first.
function store.put_derived(field, value)
  store.values[field] = value
  store.derived = store.derived or {}
  store.derived[field] = true
end

function store.delete(field)
  store.deletions = store.deletions or {}
  table.insert(store.deletions, field)
end

function store.flush()
  if store.derived then
    for field in pairs(store.derived) do
      store.put(field, store.values[field])
    end
  end
  for first = 1, store.write_count, 2000 do
    redis.call('HSET', store.key, unpack(store.writes, first, math.min(first + 1999, store.write_count)))
  end
  if store.deletions then
    redis.call('HDEL', store.key, unpack(store.deletions))
  end
end

return store
