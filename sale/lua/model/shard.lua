-- The state of the shard as a whole, and the start and end of every call.
-- Times and durations are milliseconds, and zero means none.
local store = require('sale.model.store')

-- \thead: sequence number; the earliest deadline of any hold; the last chunk of the
-- hold queue and its deadline; totals of open holds, their debits, held and sold units
local HEAD = '<I6I6I6I6I6i8i8i8'
-- \trules: paused; the limits that were ever set (0 none, 1 items' own, 2 named ones too);
-- starts; ends; hold; max backlog; max hold; retain, which only Go reads. codec.Settings writes these.
local RULES = '<BBI6I6I5I5I5I5'

local shard = {
  now = 0,
  seq = 0,
  next_deadline = 0,
  last_chunk = 0,
  last_deadline = 0,
  holds = 0,
  held_debits = 0,
  held = 0,
  sold = 0,

  closed = false, -- why the sale's window takes no orders now
  paused = false,
  limited = false,
  named_limits = false,
  hold = 0,
  max_hold = 0,
  backlog_full = false,
  committed = false, -- whether that is its durability
  has_retired = false, -- whether any order or receipt has left Redis

  log = false, -- the module, in a sale with a ledger
  events = false, -- of this call, likewise
  changed = false,

  -- What other modules keep for the length of a call.
  items = false,
  terms = false,
  orders = false,
  new_holds = false,
  cache = false, -- for the rarer ones, by name
}

-- Forgets all about the last call. Callers may want more fields before shard.open reads them all.
function shard.begin(key, now_us)
  store.begin(key)
  shard.now = (now_us - now_us % 1000) / 1000
  shard.log, shard.events, shard.changed, shard.backlog_full = false, false, false, false
  shard.committed, shard.has_retired, shard.limited, shard.hold = false, false, false, 0
  shard.items, shard.terms, shard.orders, shard.new_holds, shard.cache = {}, {}, {}, false, false
end

-- Returns a table of a module's own, which lasts for this call.
function shard.cached(name)
  shard.cache = shard.cache or {}
  shard.cache[name] = shard.cache[name] or {}
  return shard.cache[name]
end

-- Sets the head from its record. With none, the shard is empty.
function shard.load_head(record)
  local s = shard
  s.seq, s.next_deadline, s.last_chunk, s.last_deadline, s.holds, s.held_debits, s.held, s.sold =
    struct.unpack(HEAD, record or string.rep('\0', 54))
end

function shard.put_head()
  local s = shard
  store.put(
    '\thead',
    struct.pack(HEAD, s.seq, s.next_deadline, s.last_chunk, s.last_deadline, s.holds, s.held_debits, s.held, s.sold)
  )
end

-- Returns a problem unless the key holds the expected shard.
function shard.load(identity)
  local found = store.get('\tsale')
  if found ~= identity then
    return found and 'other\t' .. found or 'missing'
  end
  local values = store.values
  shard.load_head(values['\thead'])
  if values['\tlog'] then
    shard.log, shard.events = require('sale.model.log').load(), {}
    shard.committed, shard.has_retired = string.sub(identity, 3, 3) == 'c', shard.log.has_retired == 1
  end
end

-- Returns the sale's max backlog, or nothing if the shard has no rules yet.
function shard.load_rules()
  local record = store.get('\trules')
  if record then
    local paused, limited, starts, ends, hold, max_backlog, max_hold = struct.unpack(RULES, record)
    shard.closed = (shard.now < starts and 'not_started') or (ends > 0 and shard.now >= ends and 'ended')
    shard.paused, shard.hold, shard.max_hold = paused == 1, hold, max_hold
    shard.limited, shard.named_limits = limited > 0, limited > 1
    return max_backlog
  end
end

-- Like shard.load, for a shard that must be ready for business. The caller is as in log.lua.
function shard.open(identity, caller)
  local problem = shard.load(identity)
  local log = shard.log
  problem = problem or (log and log.admit(caller))
  if problem then
    return problem
  end
  local max_backlog = shard.load_rules()
  if not max_backlog then
    return 'unapplied'
  end
  shard.backlog_full = log and log.events - log.mark_events >= max_backlog
end

function shard.has_overdue_holds()
  return shard.next_deadline > 0 and shard.next_deadline <= shard.now
end

-- Tells the ledger the new value of one of its rows.
function shard.report(kind, name, value)
  shard.changed = true
  local events = shard.events
  if events then
    local count = #events
    events[count + 1], events[count + 2], events[count + 3] = kind, name, value
  end
end

-- Puts a field, or deletes it if the value is '', and has the ledger keep it for a rebuild.
function shard.persist(field, value)
  if value == '' then
    store.delete(field)
  else
    store.put(field, value)
  end
  shard.report('record', field, value)
end

-- Reports something that the feed shows, and that counts towards the backlog.
function shard.emit(kind, name, value)
  local log = shard.log
  if log then
    log.events = log.events + 1
    shard.report(kind, name, value)
  end
  shard.changed = true
end

return shard
