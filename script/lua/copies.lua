-- Adds to a journal the ways to copy members and whole keys. The commonest
-- writes need none of them, so they are loaded on first use.
local journal = ...

local call, add = redis.call, journal.add
-- unpack fails near 8,000 values. An even number keeps pairs together.
local CHUNK = 1000

function journal.send(step)
  for first = 3, math.max(#step, 3), CHUNK do
    call(step[1], step[2], unpack(step, first, math.min(first + CHUNK - 1, #step)))
  end
end

local function add_unless_empty(step)
  if step[3] ~= nil then
    add(step)
  end
end

-- Returns every step-th of args[first..last], and what a command such as HMGET says of each.
local function look_up(command, key, args, first, last, step)
  local members, values = {}, {}
  for i = first, last, step do
    members[#members + 1] = args[i] or false
  end
  for from = 1, #members, CHUNK do
    local chunk = call(command, key, unpack(members, from, math.min(from + CHUNK - 1, #members)))
    for i = 1, #chunk do
      values[from + i - 1] = chunk[i]
    end
  end
  return members, values
end

-- Writing a field clears its own expiry, on servers that have such a thing.
local function save_field_expiries(key, restore)
  if (redis.REDIS_VERSION_NUM or 0) < 0x070400 and (redis.VALKEY_VERSION_NUM or 0) < 0x090000 then
    return
  end
  for i = 3, #restore, 2 do
    local expiry = call('HPEXPIRETIME', key, 'FIELDS', '1', restore[i])[1]
    if expiry > 0 then
      add({ 'HPEXPIREAT', key, string.format('%d', expiry), 'FIELDS', '1', restore[i] })
    end
  end
end

-- Sorts members into those to remove and those to restore with their values.
local function sort_pairs(members, values, remove, restore, value_first)
  for i = 1, #members do
    if values[i] then
      restore[#restore + 1] = value_first and values[i] or members[i]
      restore[#restore + 1] = value_first and members[i] or values[i]
    else
      remove[#remove + 1] = members[i]
    end
  end
  add_unless_empty(remove)
  return restore
end

function journal.save_fields(key, args, first, last, step)
  local fields, values = look_up('HMGET', key, args, first, last, step)
  local restore = sort_pairs(fields, values, { 'HDEL', key }, { 'HSET', key }, false)
  save_field_expiries(key, restore)
  add_unless_empty(restore)
end

function journal.save_members(key, args, first, last)
  local members, present = look_up('SMISMEMBER', key, args, first, last, 1)
  local remove, restore = { 'SREM', key }, { 'SADD', key }
  for i = 1, #members do
    local step = present[i] == 1 and restore or remove
    step[#step + 1] = members[i]
  end
  add_unless_empty(remove)
  add_unless_empty(restore)
end

-- Scores stay the strings that Redis made, which are exact.
function journal.save_scores(key, args, first, last, step)
  local members, scores = look_up('ZMSCORE', key, args, first, last, step)
  add_unless_empty(sort_pairs(members, scores, { 'ZREM', key }, { 'ZADD', key }, true))
end

-- Has a range of a list pushed back on one of its ends.
function journal.save_elements(key, push, first, last)
  local elements = call('LRANGE', key, string.format('%d', first), string.format('%d', last))
  local restore = { push, key }
  for i = 1, #elements do
    restore[i + 2] = elements[push == 'RPUSH' and i or #elements + 1 - i]
  end
  add_unless_empty(restore)
end

-- Copies a collection member by member, or returns false for an unknown type.
local function save_collection(key, kind)
  if kind == 'hash' then
    local fields = call('HKEYS', key)
    journal.save_fields(key, fields, 1, #fields, 1)
  elseif kind == 'set' then
    local members = call('SMEMBERS', key)
    journal.save_members(key, members, 1, #members)
  elseif kind == 'zset' then
    local members = call('ZRANGE', key, '0', '-1')
    journal.save_scores(key, members, 1, #members, 1)
  elseif kind == 'list' then
    journal.save_elements(key, 'RPUSH', 0, -1)
  else
    return false
  end
  return true
end

-- ACLs often deny RESTORE as dangerous, and Redis 6.2 cannot be asked.
local function may_restore(key)
  local asked, may = pcall(redis.acl_check_cmd, 'RESTORE', key, '0', '')
  return asked and may and select(2, pcall(redis.acl_check_cmd, 'DUMP', key)) == true
end

-- For a write that replaces or removes a key. DUMP is the fastest way to copy one.
function journal.save_key(key)
  local kind = call('TYPE', key).ok
  journal.save_expiry(key)
  if kind == 'string' then
    return add({ 'SET', key, call('GET', key) })
  elseif kind ~= 'none' and may_restore(key) then
    return add({ 'RESTORE', key, '0', call('DUMP', key), 'REPLACE' })
  elseif kind ~= 'none' and not save_collection(key, kind) then
    if redis.acl_check_cmd then
      journal.refuse('bringing back the ' .. kind .. ' "' .. key .. '" needs DUMP and RESTORE, which are not allowed')
    end
    add({ 'RESTORE', key, '0', call('DUMP', key) })
  end
  add({ 'DEL', key })
end
