-- KEYS   the name's shard
-- ARGV   name, owner, lease_ms, [mode: write, read or a number of permits], [queue_ms],
--        [pairs of weight, min_hold_ms or hold_id and its value]
-- Reply  {'ok', fence}, {'lock_busy', retry_ms}, {'lock_upgrade'}, {'overloaded'},
--        {'unavailable', [message]} or {'invalid', message}
local fcall = require('lock.fcall_shared')

local PERMITS = { write = 1, read = 0 }
local CHECK_ONE_IN = 256

-- Returns the start of a claim (see sole_holder.lua) and queue_ms, or nil and a message.
local read_terms = require('shared.remember')(function(args)
  local mode = args[4] or 'write'
  local lease_ms, bad_lease = fcall.lease('lease_ms', args[3])
  local permits, bad_mode = PERMITS[mode], nil
  if not permits then
    permits, bad_mode = require('shared.check').integer('mode, unless it is write or read,', mode, 1, 10000)
  end
  local queue_ms, bad_queue = 0, nil
  if args[5] and args[5] ~= '0' then
    queue_ms, bad_queue = fcall.lease('queue_ms, unless it is 0,', args[5])
  end
  local fault = bad_lease or bad_mode or bad_queue
  return not fault and {
    permits = permits,
    claim = string.format('%d\t%d\t-\t', permits, lease_ms),
    queue_ms = queue_ms,
  },
    fault
end)

return function(keys, args, now_us)
  local terms, bad_terms = read_terms(args, 3, math.min(#args, 5))
  local fault = fcall.fault(keys, args, 11) or bad_terms
  local tail = ''
  if not fault and #args > 5 then
    tail, fault = require('lock.options')(args, 6, terms.permits)
  end
  if fault then
    return { 'invalid', fault }
  end

  -- No process checks the server or sweeps for these callers, so some calls do.
  -- A server that has always been able to evict has no shards, and is always refused.
  local checks = now_us % CHECK_ONE_IN == 0 or redis.call('EXISTS', keys[1]) == 0
  local policy = checks and require('lock.eviction')()
  if policy and policy ~= 'hidden' then -- `functions load` and the doctor warn of that
    return { 'unavailable', 'Redis could evict a held lock: its maxmemory-policy is ' .. policy }
  end
  local letter = terms.queue_ms > 0 and 'q' or 't'
  local request =
    { args[1], terms.claim .. args[2] .. tail, terms.queue_ms, tail == '' and letter or string.upper(letter) }
  local line = require('lock.acquire')(keys[1], request, now_us)
  if checks then
    require('lock.sweep')(keys, args, now_us)
  end
  if not line then
    return { 'ok', now_us }
  end
  local code, number = fcall.answer(line)
  return { code, (code == 'ok' or code == 'lock_busy') and number or nil }
end
