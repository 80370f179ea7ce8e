-- Reads the locks of one shard into tables, and writes back those that changed.
--
-- A shard is a hash. The field NAME is a lock's record: see sole_holder.lua for the
-- usual one. Otherwise it heads a doubly linked list, holders first and then
-- waiters, with a field NAME<tab>OWNER for each. So no step's cost grows with
-- the queue, and a call needs one key, which keeps it working while a slot moves.
--
-- Version 2 adds weights, least times and named holds. A lock is stored in it only
-- once it uses one of them, so processes that know only version 1 can share the rest.
local sole_holder = require('lock.sole_holder')

local HEAD = '%dQ\t%d\t%d\t%d\t%d\t%d\t%s\t%s\t%s'
local HEAD_PATTERN = '^([12])Q\t(%d+)\t(%d+)\t(%d+)\t(%d+)\t(%d+)\t([^\t]*)\t([^\t]*)\t([^\t]*)\t?(%d*)$'
local ENTRY = '%d\t%d\t%d\t%d\t%s\t%s\t%s'
local ENTRY_PATTERN = '^(%d+)\t(%d+)\t(%d+)\t(%d+)\t([^\t]*)\t([^\t]*)\t([^\t]*)(.*)$'
local ENTRY_TAIL = '\t%d\t%d\t%d\t%s' -- in version 2
local ENTRY_TAIL_PATTERN = '^\t(%d+)\t(%d+)\t(%d+)\t(.*)$'
local MAX_UNPACK = 1000
local MAX_CAPPED = 1000 -- entries of one lock in one call; later calls do the rest

local store = {}
local key, now_ms, texts, locks

-- Starts work on a shard, and reads the fields that are sure to be needed.
-- Returns false if the key is not a hash, which must not fail a call's other shards.
function store.open(shard_key, fields, time_ms)
  key, now_ms, texts, locks = shard_key, time_ms, {}, {}
  local values = redis.pcall('HMGET', key, unpack(fields))
  if values.err and string.find(values.err, 'WRONGTYPE', 1, true) then
    return false
  elseif values.err then
    values = redis.call('HMGET', key, unpack(fields)) -- raises the error as Redis words it
  end
  for i = 1, #fields do
    texts[fields[i]] = values[i]
  end
  return true
end

local function read(field)
  local text = texts[field]
  if text == nil then
    return redis.call('HGET', key, field)
  end
  return text
end

function store.new_entry(owner, permits, weight)
  return {
    owner = owner,
    permits = permits,
    weight = weight,
    fence = 0, -- a waiter has none
    deadline_ms = 0,
    lease_ms = 0,
    ticket = '',
    before = '', -- the neighbours' owners, if any
    after = '',
    min_hold_ms = 0,
    kept_until_ms = 0, -- the end of that least time
    holds = '', -- see holds.lua
  }
end

local function needs_version_2(entry)
  return entry.weight > 1 or entry.min_hold_ms > 0 or entry.holds ~= ''
end

-- A deadline that is further off than its own length shows that the clock has
-- stepped back. How much real time has passed is unknown, so it starts again from now.
local function cap_deadlines(lock, entry)
  local kept_until_ms = math.min(entry.kept_until_ms, now_ms + entry.min_hold_ms)
  local deadline_ms = math.min(entry.deadline_ms, math.max(now_ms + entry.lease_ms, kept_until_ms))
  if deadline_ms < entry.deadline_ms or kept_until_ms < entry.kept_until_ms then
    entry.deadline_ms, entry.kept_until_ms = deadline_ms, kept_until_ms
    lock.check_ms = math.min(lock.check_ms, deadline_ms)
    lock.touched[entry.owner], lock.changed, lock.saw_clock_step = true, true, true
  end
end

local function decode_entry(lock, owner, fence, deadline_ms, permits, lease_ms, ticket, before, after, tail)
  local entry = store.new_entry(owner, permits + 0, 1)
  entry.fence, entry.deadline_ms, entry.lease_ms = fence + 0, deadline_ms + 0, lease_ms + 0
  entry.ticket, entry.before, entry.after = ticket, before, after
  if tail ~= '' then
    local weight, min_hold_ms, kept_until_ms, holds = string.match(tail, ENTRY_TAIL_PATTERN)
    entry.weight, entry.min_hold_ms, entry.kept_until_ms, entry.holds =
      weight + 0, min_hold_ms + 0, kept_until_ms + 0, holds
  end
  if tail ~= '' or entry.deadline_ms > now_ms + entry.lease_ms then
    cap_deadlines(lock, entry)
  end
  return entry
end

local function new_lock(name, version, fence, permits, holders, waiters, check_ms, first, next_up, last, used)
  return version
    and {
      name = name,
      version = version + 0,
      fence = fence + 0, -- the last one given
      permits = permits + 0, -- of its latest holder
      holders = holders + 0,
      used = (used == '' and holders or used) + 0, -- the holders' weights
      waiters = waiters + 0,
      check_ms = check_ms + 0, -- no holder's deadline is earlier
      first = first,
      next_up = next_up, -- the first waiter
      last = last,
      entries = {}, -- by owner; false for one that is known to be absent
      touched = {}, -- the owners whose entries must be saved
      steps = 0,
      changed = false,
      linked = false, -- whether Redis has its entries as fields
    }
end

local function decode(name, text)
  if not text then
    return new_lock(name, 1, 0, 0, 0, 0, 0, '', '', '', 0)
  end
  local fence, renewed_ms, permits, lease_ms, ticket, owner = string.match(text, sole_holder.PATTERN)
  if not fence then
    local lock = new_lock(name, string.match(text, HEAD_PATTERN))
    if lock then
      lock.linked = true
    end
    return lock
  end
  local deadline_ms = renewed_ms + lease_ms
  local lock = new_lock(name, 1, fence, permits, 1, 0, deadline_ms, owner, '', owner, 1)
  lock.entries[owner] = decode_entry(lock, owner, fence, deadline_ms, permits, lease_ms, ticket, '', '', '')
  lock.touched[owner] = true
  return lock
end

-- Returns nil if the record is in a format that this version does not know.
function store.lock(name)
  locks[name] = locks[name] or decode(name, read(name))
  return locks[name]
end

function store.entry(lock, owner)
  local entry = lock.entries[owner]
  if entry == nil and lock.linked and owner ~= '' then
    local text = read(lock.name .. '\t' .. owner)
    entry = text and decode_entry(lock, owner, string.match(text, ENTRY_PATTERN))
    lock.entries[owner] = entry
  end
  return entry
end

-- Reading an entry caps it. Capped together, dead waiters run out together and not in turn.
local function cap_other_entries(lock)
  local owner = lock.first
  for _ = 1, math.min(lock.holders + lock.waiters, MAX_CAPPED) do
    owner = store.entry(lock, owner).after
  end
end

local function encode_lone(holder)
  local renewed_ms = holder.deadline_ms - holder.lease_ms
  return string.format(
    sole_holder.RECORD,
    holder.fence,
    renewed_ms,
    holder.permits,
    holder.lease_ms,
    holder.ticket,
    holder.owner
  )
end

local function encode_entry(lock, e)
  local text = string.format(ENTRY, e.fence, e.deadline_ms, e.permits, e.lease_ms, e.ticket, e.before, e.after)
  if not needs_version_2(e) then
    return text
  end
  lock.version = 2
  return text .. string.format(ENTRY_TAIL, e.weight, e.min_hold_ms, e.kept_until_ms, e.holds)
end

local function encode_head(l)
  local text =
    string.format(HEAD, l.version, l.fence, l.permits, l.holders, l.waiters, l.check_ms, l.first, l.next_up, l.last)
  return l.version == 1 and text or string.format('%s\t%d', text, l.used)
end

local function encode(lock, now_us, writes, deletes)
  if lock.saw_clock_step then
    cap_other_entries(lock)
  end
  local only = lock.holders == 1 and lock.waiters == 0 and store.entry(lock, lock.first)
  local is_lone = only and only.fence == lock.fence and not needs_version_2(only)
  if is_lone then
    lock.touched[only.owner] = true
  end
  for owner in pairs(lock.touched) do
    local entry = lock.entries[owner]
    if entry and not is_lone then
      writes[#writes + 1] = lock.name .. '\t' .. owner
      writes[#writes + 1] = encode_entry(lock, entry)
    elseif lock.linked then
      deletes[#deletes + 1] = lock.name .. '\t' .. owner
    end
  end
  if lock.first == '' and lock.fence < now_us then
    deletes[#deletes + 1] = lock.name -- the clock now stands in for the last fence
  else
    writes[#writes + 1] = lock.name
    writes[#writes + 1] = is_lone and encode_lone(only) or encode_head(lock)
  end
end

local function call_in_parts(command, values)
  for from = 1, #values, MAX_UNPACK do
    redis.call(command, key, unpack(values, from, math.min(from + MAX_UNPACK - 1, #values)))
  end
end

-- A Redis that is out of memory refuses a script's first write, but always takes an HDEL,
-- and then every later write of that script. So with even_if_full an HDEL goes first, of
-- a field that does not exist if need be. That keeps held locks alive and their queues moving.
function store.save(now_us, even_if_full)
  local writes, deletes = {}, {}
  for _, lock in pairs(locks) do
    if lock.changed then
      encode(lock, now_us, writes, deletes)
    end
  end
  -- A node that is handing over the slot cannot make a key again once it has
  -- vanished. Calls with even_if_full make no new lock, so only they may delete first.
  if even_if_full then
    call_in_parts('HDEL', #deletes == 0 and #writes > 0 and { '' } or deletes)
    call_in_parts('HSET', writes)
  else
    call_in_parts('HSET', writes)
    call_in_parts('HDEL', deletes)
  end
end

return store
