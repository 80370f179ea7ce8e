-- What Redis knows of the orders and receipts that have retired to SQL: five bytes
-- of the SHA-1 of each one's field, and of the name of each buyer that has any. An id
-- whose digest is not here is certainly new. For any other, Go is asked to look in SQL.
--
-- \td:N  a bucket of digests. Buckets are split one at a time, by linear hashing.
local shard = require('sale.model.shard')
local store = require('sale.model.store')

-- \tarchive: digests; buckets; the last entry whose orders have retired; the time of
-- the next entry, if known; the first entry after a rebuild that left orders in SQL
local RECORD = '<I6I4I6I6I6'
local DIGEST, DIGEST_BYTES, DIGESTS_PER_BUCKET = '<I5', 5, 128

local archive = {}

function archive.state()
  local state = shard.cached('archive')
  if not state.buckets then
    state.digests, state.buckets, state.retired, state.next_time, state.rebuilt_before =
      struct.unpack(RECORD, store.get('\tarchive') or struct.pack(RECORD, 0, 1, 0, 0, 0))
    state.range = 1 -- the least power of two that is not below the number of buckets
    while state.range < state.buckets do
      state.range = 2 * state.range
    end
  end
  return state
end

function archive.put()
  local s = archive.state()
  store.put('\tarchive', struct.pack(RECORD, s.digests, s.buckets, s.retired, s.next_time, s.rebuilt_before))
end

local function bucket_field(number)
  return string.format('\td:%d', number)
end

local function digest_of(name)
  local known = shard.cached('digests')
  known[name] = known[name] or tonumber(string.sub(redis.sha1hex(name), 1, 2 * DIGEST_BYTES), 16)
  return known[name]
end

local function bucket_of(digest)
  local state = archive.state()
  local number = digest % state.range
  return bucket_field(number < state.buckets and number or number - state.range / 2)
end

function archive.want(name)
  store.want(bucket_of(digest_of(name)))
end

function archive.has(name)
  local digest = digest_of(name)
  local bucket, wanted = store.get(bucket_of(digest)) or '', struct.pack(DIGEST, digest)
  local at = string.find(bucket, wanted, 1, true)
  while at and at % DIGEST_BYTES ~= 1 do -- a match across two digests
    at = string.find(bucket, wanted, at + 1, true)
  end
  return at ~= nil
end

local function split(state)
  if state.buckets == state.range then
    state.range = 2 * state.range
  end
  local old, new = state.buckets - state.range / 2, state.buckets
  local bucket, parts = store.get(bucket_field(old)) or '', { [old] = {}, [new] = {} }
  for at = 1, #bucket, DIGEST_BYTES do
    table.insert(parts[struct.unpack(DIGEST, bucket, at) % state.range], string.sub(bucket, at, at + DIGEST_BYTES - 1))
  end
  store.put(bucket_field(old), table.concat(parts[old]))
  store.put(bucket_field(new), table.concat(parts[new]))
  state.buckets = new + 1
end

-- The caller ends with archive.put.
function archive.add(name)
  if archive.has(name) then
    return
  end
  local state, digest = archive.state(), digest_of(name)
  local field = bucket_of(digest)
  store.put(field, (store.get(field) or '') .. struct.pack(DIGEST, digest))
  state.digests = state.digests + 1
  if state.digests > DIGESTS_PER_BUCKET * state.buckets then
    split(state)
  end
end

-- Takes what Go has fetched for the request that runs next: the epoch and the entry up
-- to which SQL was complete, then names and values. It is no use if something that
-- changed after that entry has retired since.
function archive.supply(text)
  local state = archive.state()
  state.fetched, state.fetched_at = false, 0
  local list = text ~= '' and cmsgpack.unpack(text)
  if list and list[1] == shard.log.epoch and list[2] >= state.retired then
    state.fetched, state.fetched_at = {}, list[2]
    for i = 3, #list, 2 do
      state.fetched[list[i]] = list[i + 1]
    end
  end
end

-- Returns what Go has fetched under a name, or nil and the refusal that asks for it.
function archive.fetched(name)
  local state = archive.state()
  local value = state.fetched and state.fetched[name]
  if not value then
    return nil, 'fetch\t' .. name
  end
  return value ~= '' and value
end

-- Returns the retired value of a field or false; or nil and a refusal.
function archive.recall(field)
  if not archive.has(field) then
    return false
  end
  return archive.fetched(field)
end

return archive
