-- A shard of a sale is one hash, so it cannot be evicted, migrated or written in
-- part. This module caches its fields and gathers reads into few HMGETs. Writes
-- wait for store.flush, so an error before that changes nothing.
--
-- docs/formats.md lists the fields. internal/codec reads the same records in Go.
local store = {
  key = false,
  values = false, -- by field: the value, false if there is none, or true while it is wanted
  wanted = false,
  wanted_count = 0,
  writes = false,
  write_count = 0,
  deleted = false,
  flushing = false,
  fetch = false,
}

-- unpack fails at 8,000 values.
local MAX_ARGUMENTS = 2000

-- Forgets the last shard, and wants the fields that every call reads.
function store.begin(key)
  store.key, store.deleted, store.flushing = key, false, false
  store.values = { ['\tsale'] = true, ['\trules'] = true, ['\thead'] = true, ['\tlog'] = true, ['\tqueue'] = nil }
  -- Growing a table costs more than filling it, so the nils make room at once.
  store.wanted, store.wanted_count = { '\tsale', '\trules', '\thead', '\tlog', nil, nil, nil, nil }, 4
  store.writes, store.write_count = { nil, nil, nil, nil, nil, nil, nil, nil }, 0
end

-- Reads the wanted fields.
function store.fetch()
  local wanted, values, count = store.wanted, store.values, store.wanted_count
  store.wanted_count = 0
  for first = 1, count, MAX_ARGUMENTS do
    local before, last = first - 1, first + MAX_ARGUMENTS - 1
    local found = redis.call('HMGET', store.key, unpack(wanted, first, last < count and last or count))
    for i = 1, #found do
      values[wanted[before + i]] = found[i]
    end
  end
end

-- Returns the values of an array of fields without caching them. The wanted fields
-- come with the same command, and are left at the end of both arrays.
function store.fetch_with(fields)
  local wanted, values, count, offset = store.wanted, store.values, store.wanted_count, #fields
  store.wanted_count = 0
  for i = 1, count do
    fields[offset + i] = wanted[i]
  end
  local found = redis.call('HMGET', store.key, unpack(fields))
  for i = 1, count do
    values[wanted[i]] = found[offset + i]
  end
  return found
end

-- Asks for a field to come with the next read.
function store.want(field)
  local values = store.values
  if values[field] == nil then
    local count = store.wanted_count + 1
    values[field], store.wanted[count], store.wanted_count = true, field, count
  end
end

-- Wants the field of each line, as in terms.lua.
function store.want_lines(lines)
  local values, wanted, count = store.values, store.wanted, store.wanted_count
  for i = 1, #lines - 1, 2 do
    local field = lines[i]
    if values[field] == nil then
      count = count + 1
      values[field], wanted[count] = true, field
    end
  end
  store.wanted_count = count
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

function store.put(field, value)
  local values, writes, count = store.values, store.writes, store.write_count
  if values[field] == true then
    store.fetch() -- or that read would overwrite the new value later
  end
  values[field], writes[count + 1], writes[count + 2] = value, field, value
  store.write_count = count + 2
end

function store.delete(field)
  if store.values[field] == true then
    store.fetch()
  end
  store.values[field] = false
  store.deleted = store.deleted or {}
  store.deleted[#store.deleted + 1] = field
end

-- HSET goes first: a full Redis refuses only a script's first write.
function store.flush()
  local count = store.write_count
  store.flushing = true
  for first = 1, count, MAX_ARGUMENTS do
    local last = first + MAX_ARGUMENTS - 1
    redis.call('HSET', store.key, unpack(store.writes, first, last < count and last or count))
  end
  if store.deleted then
    local gone = {}
    for _, field in ipairs(store.deleted) do
      if not store.values[field] then -- else it was put again
        gone[#gone + 1] = field
      end
    end
    for first = 1, #gone, MAX_ARGUMENTS do
      redis.call('HDEL', store.key, unpack(gone, first, math.min(first + MAX_ARGUMENTS - 1, #gone)))
    end
  end
end

return store
