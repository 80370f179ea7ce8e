-- Entry: reads the log for the ledger, and trims what the ledger has.
--
-- Arguments  identity; caller as in log.lua; intent; a channel and a notice to publish, or ''
--              peek    changes nothing
--              lead    takes the lead if entries wait and nobody else has it
--              seize   the same, even if somebody has
--              resign  gives it up
-- Reply      a problem as in shard.load; or the verdict of log.compare, status, epoch,
--            the mark, the position that the entries come after, the head, whether another
--            process leads, and the entries. A position is a sequence number and an id.
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local MAX_ENTRIES, MAX_BYTES, READ_AHEAD = 1000, 512 * 1024, 32

local function add_entries(reply, log, base)
  local last, bytes = math.min(shard.seq, base + MAX_ENTRIES), 0
  for first = base + 1, last, READ_AHEAD do
    local fields = {}
    for seq = first, math.min(first + READ_AHEAD - 1, last) do
      fields[#fields + 1] = log.entry_field(seq)
    end
    for _, entry in ipairs(redis.call('HMGET', store.key, unpack(fields))) do
      reply[#reply + 1], bytes = entry or '', bytes + #(entry or '')
      if bytes >= MAX_BYTES then
        return
      end
    end
  end
end

return function(keys, args, now_us)
  local intent = args[3]
  shard.begin(keys[1], now_us)
  -- This write changes nothing, but a replica refuses it; and a replica lags without
  -- having lost anything. After one write, a full Redis also lets the others through.
  redis.call('HDEL', store.key, '')
  if args[5] ~= '' then
    redis.pcall('PUBLISH', args[4], args[5]) -- a follower that hears nothing asks
  end
  local problem = shard.load(args[1])
  if problem then
    return problem
  end

  local log = shard.log
  local verdict, base, base_id = log.compare(args[2])
  local changed = intent ~= 'peek' and base and log.status ~= 'halted' and log.move_mark(base)
  base, base_id = base or log.mark, base_id or log.mark_id
  local follows_another = (intent == 'lead' or intent == 'resign') and log.led_by_another()
  local has_work = base < shard.seq and verdict ~= 'diverged' and intent ~= 'resign' and not follows_another
  if has_work and intent ~= 'peek' then
    log.lead()
    changed = true
  elseif log.leader == log.process and intent ~= 'peek' then
    log.leader, log.leads_until, changed = 0, 0, true
  end
  if changed then
    log.put()
    store.flush()
  end

  -- stylua: ignore
  local reply = { verdict, log.current_status(), log.epoch, log.mark, log.mark_id, base, base_id, shard.seq, log.id,
    follows_another and 1 or 0 }
  if has_work then
    add_entries(reply, log, base)
  end
  return reply
end
