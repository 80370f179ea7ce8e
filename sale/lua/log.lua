-- The log of a shard that has a ledger.
--
-- \tlog    status,epoch,last id,events so far,tail,its id,events up to it,when it was last written
-- \tprimary  the replication id under which a refusal last made an entry
-- \tl:SEQ  id,events so far \n time \n field \n value ...
--
-- The tail is the last entry known to be in SQL. Those up to it are trimmed.
local store = require('sale.store')

local FIELD = '\tlog'

local log = {
  status = false,
  epoch = 0,
  id = false,
  events = 0,
  tail = 0,
  tail_id = false,
  tail_events = 0,
  written = 0,
  load = false,
}

-- Reads the current shard's log, and returns the module.
function log.load()
  local status, epoch, id, events, tail, tail_id, tail_events, written =
    string.match(store.get(FIELD) or 'loading,0,,0,0,,0,0', '^(%a+),(%d+),(%x*),(%d+),(%d+),(%x*),(%d+),(%d+)$')
  log.status, log.epoch, log.id, log.events = status, epoch + 0, id, events + 0
  log.tail, log.tail_id, log.tail_events, log.written = tail + 0, tail_id, tail_events + 0, written + 0
  return log
end

function log.entry_field(seq)
  return string.format('\tl:%d', seq)
end

function log.put()
  store.put(
    FIELD,
    string.format(
      '%s,%d,%s,%d,%d,%s,%d,%d',
      log.status,
      log.epoch,
      log.id,
      log.events,
      log.tail,
      log.tail_id,
      log.tail_events,
      log.written
    )
  )
end

-- An election takes over a second, so Redis is asked only when nothing was
-- written for that long. Promotion and restart both change its replication id.
function log.may_have_moved(now)
  if now - log.written < 1000 then
    return false
  end
  local info = redis.pcall('INFO', 'replication')
  local primary = type(info) == 'string' and string.match(info, 'master_replid:(%x+)')
  local moved = not primary or primary ~= store.get('\tprimary')
  store.put_derived('\tprimary', primary or '')
  if not moved then
    log.written = now
    log.put()
  end
  return moved
end

-- Makes the writes so far into an entry. Its id covers its predecessor's, so two
-- primaries that both write entry 101 give it different ids.
function log.append(seq, now, event_count)
  local body = string.format('%d\n', now) .. table.concat(store.writes, '\n')
  log.id = redis.sha1hex(log.id .. body)
  log.events, log.written = log.events + event_count, now
  store.put(log.entry_field(seq), string.format('%s,%d\n', log.id, log.events) .. body)
  log.put()
end

return log
