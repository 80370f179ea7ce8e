-- Runs an entry file for the engine, unless the attempt comes too late: by then
-- the engine may have sent another and told the caller its answer.
--
-- Last argument  the attempt's deadline in server microseconds; tests that
--                control the clock pass the time itself, negated
-- Reply          {now_us, result}, or {now_us} if nothing was run
local clock = require('shared.clock')

return function(entry, keys, args)
  local now_us, deadline_us = clock(), table.remove(args) + 0
  if deadline_us < 0 then
    return { now_us, entry(keys, args, -deadline_us) or false }
  end
  if now_us > deadline_us then
    return { now_us }
  end
  return { now_us, entry(keys, args, now_us) or false }
end
