-- Reads the locks of one shard into tables, and writes back those that changed.
--
-- A shard is a hash. The field NAME is a lock's record: see lone.lua for the
-- usual one. Otherwise it heads a doubly linked list, holders first and then
-- waiters, with a field NAME<tab>OWNER for each. So no step's cost grows with
-- the queue, and a call needs one key, which keeps it working while a slot moves.
local lone = require('lock.lone')

local HEAD = '1Q\t%d\t%d\t%d\t%d\t%d\t%s\t%s\t%s'
local HEAD_PATTERN = '^1Q\t(%d+)\t(%d+)\t(%d+)\t(%d+)\t(%d+)\t([^\t]*)\t([^\t]*)\t([^\t]*)$'
local ENTRY = '%d\t%d\t%d\t%d\t%s\t%s\t%s'
local ENTRY_PATTERN = '^(%d+)\t(%d+)\t(%d+)\t(%d+)\t([^\t]*)\t([^\t]*)\t([^\t]*)$'
local MAX_UNPACK = 1000

local store = {}
local key, texts, locks

-- Starts work on a shard, and reads the fields that are sure to be needed.
function store.open(shard_key, fields)
  key, texts, locks = shard_key, {}, {}
  local values = redis.call('HMGET', key, unpack(fields))
  for i = 1, #fields do
    texts[fields[i]] = values[i]
  end
end

local function read(field)
  local text = texts[field]
  if text == nil then
    return redis.call('HGET', key, field)
  end
  return text
end

-- A fence of 0 marks a waiter. The empty string stands for no neighbour.
function store.new_entry(owner, fence, deadline_ms, permits, lease_ms, ticket, before, after)
  return {
    owner = owner,
    fence = fence + 0,
    deadline_ms = deadline_ms + 0,
    permits = permits + 0,
    lease_ms = lease_ms + 0,
    ticket = ticket,
    before = before,
    after = after,
  }
end

local function new_lock(name, fence, permits, holders, waiters, check_ms, first, next_up, last)
  return {
    name = name,
    fence = fence + 0, -- the last one given
    permits = permits + 0, -- of its holders
    holders = holders + 0,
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
    return new_lock(name, 0, 0, 0, 0, 0, '', '', '')
  end
  if string.sub(text, 1, 2) == '1Q' then
    local lock = new_lock(name, string.match(text, HEAD_PATTERN))
    lock.linked = true
    return lock
  end
  local fence, renewed_ms, permits, lease_ms, ticket, owner = string.match(text, lone.PATTERN)
  if not fence then
    return nil
  end
  local deadline_ms = renewed_ms + lease_ms
  local lock = new_lock(name, fence, permits, 1, 0, deadline_ms, owner, '', owner)
  lock.entries[owner] = store.new_entry(owner, fence, deadline_ms, permits, lease_ms, ticket, '', '')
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
    entry = text and store.new_entry(owner, string.match(text, ENTRY_PATTERN))
    lock.entries[owner] = entry
  end
  return entry
end

local function encode(lock, now_us, writes, deletes)
  local only = lock.holders == 1 and lock.waiters == 0 and store.entry(lock, lock.first)
  local is_lone = only and only.fence == lock.fence
  if is_lone then
    lock.touched[only.owner] = true
    writes[#writes + 1] = lock.name
    writes[#writes + 1] = string.format(
      lone.STAMP .. '%d\t%d\t%s\t%s',
      only.fence,
      only.deadline_ms - only.lease_ms,
      only.permits,
      only.lease_ms,
      only.ticket,
      only.owner
    )
  elseif lock.first == '' and lock.fence < now_us then
    deletes[#deletes + 1] = lock.name -- the clock now stands in for the last fence
  else
    writes[#writes + 1] = lock.name
    writes[#writes + 1] = string.format(
      HEAD,
      lock.fence,
      lock.permits,
      lock.holders,
      lock.waiters,
      lock.check_ms,
      lock.first,
      lock.next_up,
      lock.last
    )
  end
  for owner in pairs(lock.touched) do
    local e = lock.entries[owner]
    if e and not is_lone then
      writes[#writes + 1] = lock.name .. '\t' .. owner
      writes[#writes + 1] =
        string.format(ENTRY, e.fence, e.deadline_ms, e.permits, e.lease_ms, e.ticket, e.before, e.after)
    elseif lock.linked then
      deletes[#deletes + 1] = lock.name .. '\t' .. owner
    end
  end
end

local function call_in_parts(command, values)
  for from = 1, #values, MAX_UNPACK do
    redis.call(command, key, unpack(values, from, math.min(from + MAX_UNPACK - 1, #values)))
  end
end

-- when_full is for calls that must work on a full Redis, which lets a script write
-- once it has deleted, even nothing. That keeps held locks alive and their queues moving.
function store.save(now_us, when_full)
  local writes, deletes = {}, {}
  for _, lock in pairs(locks) do
    if lock.changed then
      encode(lock, now_us, writes, deletes)
    end
  end
  -- A node that is handing over the slot cannot make a key again once it has
  -- vanished. Calls with when_full make no new lock, so only they may delete first.
  if when_full then
    call_in_parts('HDEL', #deletes == 0 and #writes > 0 and { '' } or deletes)
    call_in_parts('HSET', writes)
  else
    call_in_parts('HSET', writes)
    call_in_parts('HDEL', deletes)
  end
end

return store
