-- For a script that may be resent: takes the attempt's deadline off the end of
-- ARGV, and returns the engine's LATE error if that has passed.
local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]
if now_us > table.remove(ARGV) + 0 then
  return { err = string.format('LATE %d', now_us) }
end
