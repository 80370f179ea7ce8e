-- Ends a call: writes all that it changed, and returns the start of the reply to Go.
--
-- An earlier attempt at a request may sit on a lost primary, from which it could
-- still be committed after this one refuses it. A new entry shuts that out. The
-- mode asks for a write where nothing changed:
--
--   barrier     an entry, because the process knows of such an attempt
--   watch       an entry if this may be the first call on a new primary
--   replicate   any write, because WAIT follows and covers a replay only if it writes
local holds = require('sale.model.holds')
local items = require('sale.model.items')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

return function(mode, answers)
  items.save()
  holds.save()
  local log, role, entry = shard.log, 0, ''
  local changed = shard.changed or mode == 'barrier' or (mode == 'watch' and log.may_have_failed_over())
  if changed then
    shard.seq = shard.seq + 1
    if log then
      role, entry = log.append()
    end
  end
  if changed or store.write_count > 0 or mode == 'replicate' then
    if log then
      log.put()
    end
    shard.put_head()
    store.flush()
  end
  if answers then
    local epoch, id = log and log.epoch or 0, log and log.id or ''
    entry = log and role ~= log.FOLLOW and entry or ''
    return cmsgpack.pack(
      '',
      shard.now,
      shard.hold,
      shard.next_deadline,
      epoch,
      shard.seq,
      id,
      changed,
      role,
      entry,
      answers
    )
  end
end
