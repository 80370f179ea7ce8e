-- Records an XADD. See journal.lua.
local journal, _, key, args, count = ...
local call = redis.call

if call('EXISTS', key) == 0 then
  journal.held_trims[key] = nil
  return journal.add({ 'DEL', key })
end

local function word(i)
  return string.upper(tostring(args[i]))
end

local function is_count(i)
  return string.find(word(i), '^[1-9]%d*$') and #word(i) < 15 or word(i) == '0'
end

-- Returns the XTRIM that does what the MAXLEN or MINID at args[first] would, and
-- the position after that clause. Returns nothing if Redis might reject it.
local function read_trim(first)
  local approximate = word(first + 1) == '~'
  local last = first + ((approximate or word(first + 1) == '=') and 2 or 1)
  local is_id = word(first) == 'MINID' and string.find(word(last), '^%d+%-%d+$') and #word(last) < 20
  if not is_id and not is_count(last) then
    return
  end
  if approximate and word(last + 1) == 'LIMIT' and is_count(last + 2) then
    last = last + 2
  end
  return { 'XTRIM', key, unpack(args, first, last) }, last + 1
end

local trim_at = word(3) == 'NOMKSTREAM' and 4 or 3
local trim, id_at = nil, trim_at
if word(trim_at) == 'MAXLEN' or word(trim_at) == 'MINID' then
  trim, id_at = read_trim(trim_at)
end
local understood = id_at and string.find(word(id_at), '^[%d*]')

-- Trimming once at the end equals trimming after each entry only if the rule stays the same.
local held = journal.held_trims[key]
if held and not (understood and trim and table.concat(held, ' ') == table.concat(trim, ' ')) then
  journal.trim_now(key)
end
if not understood or trim and not journal.is_allowed(trim) then
  return journal.save_key(key)
end

local before, info = {}, call('XINFO', 'STREAM', key)
for i = 1, #info, 2 do
  before[info[i]] = info[i + 1]
end

-- Removes the entry, and sets back the last id and the counts that a group's lag is made from.
local function remove(id)
  local last_id, added, last_deleted =
    before['last-generated-id'], before['entries-added'], before['max-deleted-entry-id']
  if before.length == 0 then
    call('XTRIM', key, 'MAXLEN', '0') -- unlike XDEL, it is not noted as a deletion
  else
    call('XDEL', key, id)
  end
  if added then
    -- XSETID ignores a MAXDELETEDID of 0-0, and takes no id below the last deleted one. Hence 0-1, and two calls.
    local deleted = before.length > 0 and last_deleted == '0-0' and '0-1' or last_deleted
    call('XSETID', key, id, 'ENTRIESADDED', string.format('%d', added), 'MAXDELETEDID', deleted)
  end
  call('XSETID', key, last_id)
end

local function note_entry(id)
  journal.add(function()
    remove(id)
  end)
end
if not trim then
  return note_entry
end

-- Nothing can put an entry back at the start of a stream, so the trim waits until the script has succeeded.
return note_entry,
  function()
    local id = call('XADD', key, unpack(args, id_at, count))
    journal.held_trims[key] = trim
    return id
  end
