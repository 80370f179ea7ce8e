-- The log of a shard that has a ledger: an entry for each call that changed something.
--
-- The mark is the last entry known to be in SQL. Those up to it are trimmed.
--
-- Whoever writes an entry is told its role. A process that has the shard to itself
-- commits ALONE. Where several write, one LEADs: it commits for all until no entry
-- waits, and the others FOLLOW its notices. Roles are only for speed, as the
-- cursor's row in SQL decides what is committed.
local shard = require('sale.model.shard')
local store = require('sale.model.store')

-- \tlog: status; epoch; the head's id and the events up to it; the mark, its id and
-- events; has retired; the last writer and its time; shared until; the leader and until; frozen until
local RECORD = '<sI6sI6I6sI6BI6I6I6I6I6I6'
-- \tl:SEQ: id; events up to it; then the body, which is format, time and events
local ENTRY, ENTRY_HEAD_BYTES = '<c40I6', 46
-- A caller: its process; then the epoch, sequence number and id of a cursor that it has had from SQL
local CALLER = '<I6I6I6s'

local ENTRY_FORMAT = 2
local ALONE, LEAD, FOLLOW = 0, 1, 2
local SHARED_MS, LEAD_MS, ELECTION_MS = 1000, 250, 1000
local MAX_TRIM = 1000

local log = {
  FOLLOW = FOLLOW,
  LEAD = LEAD,
  status = false,
  epoch = 0,
  id = false,
  events = 0,
  mark = 0,
  mark_id = false,
  mark_events = 0,
  has_retired = 0,
  writer = 0,
  written = 0,
  shared_until = 0,
  leader = 0,
  leads_until = 0,
  frozen_until = 0,
  process = 0, -- the caller's; 0 for FCALL
}

-- Reads the current shard's log, and returns the module.
function log.load()
  local l, record = log, store.get('\tlog') or 'loading' .. string.rep('\0', 64)
  -- stylua: ignore
  l.status, l.epoch, l.id, l.events, l.mark, l.mark_id, l.mark_events, l.has_retired,
    l.writer, l.written, l.shared_until, l.leader, l.leads_until, l.frozen_until = struct.unpack(RECORD, record)
  l.process = 0
  return l
end

function log.put()
  local l = log
  -- stylua: ignore
  store.put('\tlog', struct.pack(RECORD, l.status, l.epoch, l.id, l.events, l.mark, l.mark_id, l.mark_events,
    l.has_retired, l.writer, l.written, l.shared_until, l.leader, l.leads_until, l.frozen_until))
end

function log.entry_field(seq)
  return string.format('\tl:%d', seq)
end

-- Whether a time that was set at most so long ahead is still to come. If the clock
-- has stepped back, it seems further ahead than that, and counts as past.
local function running(until_ms, longest)
  return until_ms > shard.now and until_ms <= shard.now + longest
end

-- Returns nothing if the entry is missing or cut short.
local function id_and_events(seq)
  if seq == shard.seq then
    return log.id, log.events
  elseif seq == log.mark then
    return log.mark_id, log.mark_events
  end
  local entry = store.get(log.entry_field(seq))
  if entry and #entry > ENTRY_HEAD_BYTES then
    return struct.unpack(ENTRY, entry)
  end
end

-- Compares the log with the caller's cursor. Returns 'follows' and its position if the
-- log continues it, 'diverged' if it does not, or 'unknown' if the cursor is too old to tell.
function log.compare(caller)
  local process, epoch, seq, id = struct.unpack(CALLER, caller)
  log.process = process
  if epoch < log.epoch or (epoch == log.epoch and seq < log.mark) then
    return 'unknown'
  elseif epoch > log.epoch or seq > shard.seq or id_and_events(seq) ~= id then
    return 'diverged'
  end
  return 'follows', seq, id
end

-- Moves the mark towards an entry that is in SQL, and returns whether it moved.
function log.move_mark(committed)
  local mark = math.min(committed, log.mark + MAX_TRIM)
  if mark <= log.mark then
    return false
  end
  local id, events = id_and_events(mark)
  for seq = log.mark + 1, mark do
    store.delete(log.entry_field(seq))
  end
  log.mark, log.mark_id, log.mark_events = mark, id, events
  return true
end

-- A freeze ends by itself, in case the process that was deleting the sale has died.
function log.current_status()
  if log.status == 'frozen' and not running(log.frozen_until, 60000) then
    log.status = 'open'
  end
  return log.status
end

-- Returns the status unless the shard is open, or 'diverged' if it lacks what the caller knows to be
-- committed. Otherwise it moves the mark to the caller's cursor, which spares a lone caller a call for that.
function log.admit(caller)
  if log.status ~= 'open' and log.current_status() ~= 'open' then
    return log.status
  elseif caller ~= '' then
    local verdict, committed = log.compare(caller)
    if verdict == 'follows' then
      log.move_mark(committed)
    elseif verdict == 'diverged' then
      return verdict
    end
  end
end

function log.led_by_another()
  return log.leader ~= log.process and running(log.leads_until, LEAD_MS)
end

function log.lead()
  log.leader, log.leads_until = log.process, shard.now + LEAD_MS
end

local function assign_role()
  if log.process == 0 then
    return FOLLOW
  end
  if log.writer ~= log.process and running(log.written + SHARED_MS, SHARED_MS) then
    log.shared_until = shard.now + SHARED_MS
  end
  log.writer = log.process
  if running(log.leads_until, LEAD_MS) then
    return log.leader == log.process and LEAD or FOLLOW
  elseif running(log.shared_until, SHARED_MS) then
    log.lead()
    return LEAD
  end
  return ALONE
end

-- Whether this may be the first call on a new primary. Promotion and restart both
-- change the replication id. We assume that an election lasts at least a second,
-- so Redis is asked only when nothing was written for that long.
function log.may_have_failed_over()
  if running(log.written + ELECTION_MS, ELECTION_MS) then
    return false
  end
  local info = redis.pcall('INFO', 'replication')
  local primary = type(info) == 'string' and string.match(info, 'master_replid:(%x+)')
  local changed = not primary or primary ~= store.get('\tprimary')
  store.put('\tprimary', primary or '')
  log.written = shard.now
  return changed
end

-- Makes the call's events into an entry, and returns the caller's role and the entry.
-- Its id covers its predecessor's, so two primaries that both write entry 101 give it different ids.
function log.append()
  -- The body is not made on its own, as Lua hashes each new string whole.
  local body_head, notes = struct.pack('<BI6', ENTRY_FORMAT, shard.now), cmsgpack.pack(shard.events)
  local role = assign_role()
  log.id, log.written = redis.sha1hex(log.id .. body_head .. notes), shard.now
  local entry = struct.pack(ENTRY, log.id, log.events) .. body_head .. notes
  store.put(log.entry_field(shard.seq), entry)
  return role, entry
end

return log
