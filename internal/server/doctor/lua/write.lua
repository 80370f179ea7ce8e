-- Reads the clock and then writes, as a sale does, but changes nothing.
--
-- Keys   one that does not exist
-- Reply  the server's time in milliseconds
local time = redis.call('TIME')
redis.call('HDEL', KEYS[1], '')
return time[1] * 1000 + math.floor(time[2] / 1000)
