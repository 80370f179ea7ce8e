-- Reads the named options of an FCALL acquire, from args[first] on. Returns the end
-- of a claim (see acquire.lua), or nil and a message.
local check = require('shared.check')
local fcall = require('lock.fcall_shared')

local NAMES = { weight = true, min_hold_ms = true, hold_id = true }
local USAGE = 'expected at most 5 arguments, and then weight, min_hold_ms or hold_id, each once and with a value'

return function(args, first, permits)
  local given = {}
  for i = first, #args, 2 do
    local name, value = args[i], args[i + 1]
    if not NAMES[name] or not value or given[name] then
      return nil, USAGE
    end
    given[name] = value
  end
  local weight, bad_weight = check.integer('weight', given.weight or '1', 1, math.max(permits, 1))
  local min_hold_ms, bad_min_hold = 0, nil
  if given.min_hold_ms and given.min_hold_ms ~= '0' then
    min_hold_ms, bad_min_hold = fcall.lease('min_hold_ms, unless it is 0,', given.min_hold_ms)
  end
  local fault = bad_weight or bad_min_hold or given.hold_id and fcall.hold_id_fault(given.hold_id)
  if fault then
    return nil, fault
  end
  return string.format('\t%d\t%d\t%s', weight, min_hold_ms, given.hold_id or '')
end
