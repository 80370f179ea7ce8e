-- Entry: reads the log for the ledger, and trims what the ledger has.
--
-- Arguments  identity, then the epoch, sequence number and id of a cursor that
--            was read from SQL before this call; the epoch is 0 if there is none
-- Reply      a problem as in sale.load; or: 'follows', 'diverged' or 'unknown',
--            status, epoch, tail, the sequence number and id that the entries come
--            after, head, the entries
local sale = require('sale.sale')
local store = require('sale.store')

local MAX_ENTRIES = 500
local MAX_BYTES = 256 * 1024

-- A replica lags without having lost anything. This write, which changes
-- nothing, fails there; and it lets later ones through when Redis is full.
local function require_primary()
  redis.call('HDEL', store.key, '')
end

local function entry_head(log, seq)
  if seq == log.tail then
    return log.tail_id, log.tail_events
  end
  local id, events = string.match(store.get(log.entry_field(seq)), '^(%x+),(%d+)')
  return id, events + 0
end

local function compare(log, epoch, seq, id)
  if epoch < log.epoch or (epoch == log.epoch and seq < log.tail) then
    return 'unknown'
  elseif epoch > log.epoch or seq > sale.seq or entry_head(log, seq) ~= id then
    return 'diverged'
  end
  return 'follows'
end

local function trim(log, committed)
  local tail = math.min(committed, log.tail + 2 * MAX_ENTRIES)
  for seq = log.tail + 1, tail do
    store.delete(log.entry_field(seq))
  end
  log.tail_id, log.tail_events = entry_head(log, tail)
  log.tail = tail
  log.put()
  store.flush()
end

return function(keys, args, now_us)
  sale.begin(keys[1], now_us)
  require_primary()
  local problem = sale.load(args[1])
  if problem then
    return problem
  end
  local log, committed = sale.log, args[3] + 0
  local verdict = compare(log, args[2] + 0, committed, args[4])
  local base, base_id = log.tail, log.tail_id
  if verdict == 'follows' then
    base, base_id = committed, args[4]
    if committed > log.tail and log.status ~= 'halted' then
      trim(log, committed)
    end
  end

  local reply = { verdict, log.status, log.epoch, log.tail, base, base_id, sale.seq }
  local bytes = 0
  for seq = base + 1, verdict == 'diverged' and base or math.min(sale.seq, base + MAX_ENTRIES) do
    local entry = store.get(log.entry_field(seq))
    reply[#reply + 1] = entry
    bytes = bytes + #entry
    if bytes >= MAX_BYTES then
      break
    end
  end
  return reply
end
