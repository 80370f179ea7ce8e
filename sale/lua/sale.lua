-- The state of the shard as a whole, and the start and end of every call.
--
-- \tsale   format,durability,shards,index,ledger id,sale id
-- \trules  version,items version,paused,starts,ends,per buyer,hold,max backlog,cause
-- \thead   sequence number,last holds entry,its deadline,earliest deadline
--
-- Times and durations are milliseconds. Zero means none.
local store = require('sale.store')

local sale = {
  IDENTITY = '\tsale',
  RULES = '\trules',
  HEAD = '\thead',
  event_count = 0,
  now = 0,
  seq = 0,
  last_holds = 0,
  last_deadline = 0,
  next_deadline = 0,
  paused = false,
  starts = 0,
  ends = 0,
  per_buyer = 0,
  hold = 0,
  backlog_full = false,
  log = false,
  swept = false,
  items = false, -- by SKU
  changed_items = false,
  terms = false, -- by text
  new_holds = false,
  save_items = false,
  save_holds = false,
}

-- Resets all that any module knows of a shard, and wants this one's own fields.
-- Callers may want more before sale.open reads them all.
function sale.begin(key, now_us)
  store.begin(key)
  sale.now, sale.event_count = (now_us - now_us % 1000) / 1000, 0
  sale.seq, sale.last_holds, sale.last_deadline, sale.next_deadline = 0, 0, 0, 0
  sale.paused, sale.starts, sale.ends, sale.per_buyer, sale.hold = false, 0, 0, 0, 0
  sale.backlog_full, sale.log, sale.swept = false, false, false
  sale.items, sale.changed_items, sale.terms, sale.new_holds = {}, {}, {}, false
end

-- Reads the head, and returns a problem unless the key holds the expected shard.
function sale.load(identity)
  local found = store.get(sale.IDENTITY)
  if found ~= identity then
    return found and 'other\t' .. found or 'missing'
  end
  local seq, last_holds, last_deadline, next_deadline = string.match(store.get(sale.HEAD), '^(%d+),(%d+),(%d+),(%d+)$')
  sale.seq, sale.last_holds = seq + 0, last_holds + 0
  sale.last_deadline, sale.next_deadline = last_deadline + 0, next_deadline + 0
  sale.log = store.get('\tlog') and require('sale.log').load()
end

-- Like sale.load, for a shard that must be ready for business.
function sale.open(identity)
  local problem = sale.load(identity)
  if problem then
    return problem
  elseif sale.log and sale.log.status ~= 'open' then
    return sale.log.status
  end
  local rules = store.get(sale.RULES)
  if not rules then
    return 'unapplied'
  end
  local paused, starts, ends, per_buyer, hold, max_backlog =
    string.match(rules, '^%d+,%d+,(%d),(%d+),(%d+),(%d+),(%d+),(%d+)')
  sale.paused, sale.starts, sale.ends = paused == '1', starts + 0, ends + 0
  sale.per_buyer, sale.hold = per_buyer + 0, hold + 0
  sale.backlog_full = sale.log and sale.log.events - sale.log.tail_events >= max_backlog + 0
end

function sale.has_overdue_holds()
  return sale.next_deadline > 0 and sale.next_deadline <= sale.now
end

-- Puts a field whose write is an event, which counts towards the backlog.
function sale.record(field, value)
  sale.event_count = sale.event_count + 1
  store.put(field, value)
end

function sale.put_head()
  store.put(sale.HEAD, string.format('%d,%d,%d,%d', sale.seq, sale.last_holds, sale.last_deadline, sale.next_deadline))
end

-- Writes all that the call changed, and returns whether that made a new entry.
--
-- An earlier attempt at a request may sit on a lost primary, from which it could
-- still be committed after this one refuses it. A new entry shuts that out. Flags
-- force a write where nothing changed:
--   f  an entry, because this process knows of such an attempt
--   c  an entry if this may be the first on a new primary
--   w  any write, because WAIT follows and covers a replay only if it writes
function sale.commit(flags)
  if sale.save_items then
    sale.save_items()
  end
  local changed = store.write_count > 0 or flags == 'f' or (flags == 'c' and sale.log.may_have_moved(sale.now))
  if changed then
    sale.seq = sale.seq + 1
    if sale.log then
      sale.log.append(sale.seq, sale.now, sale.event_count)
    end
  end
  if sale.save_holds then
    sale.save_holds()
  end
  if changed or store.derived or flags == 'w' then
    sale.put_head()
    store.flush()
  end
  return changed
end

-- Commits, and ends a reply to the engine with: now, hold, whether holds are
-- overdue, the sequence number, whether that entry is this call's, and its id.
function sale.finish(reply, flags)
  local changed = sale.commit(flags)
  local count = #reply
  reply[count + 1], reply[count + 2], reply[count + 3] = sale.now, sale.hold, sale.has_overdue_holds() and 1 or 0
  reply[count + 4], reply[count + 5], reply[count + 6] = sale.seq, changed and 1 or 0, sale.log and sale.log.id or ''
  return reply
end

return sale
