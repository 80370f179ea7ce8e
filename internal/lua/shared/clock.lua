-- The server's time in microseconds, read once in a call.
local time = redis.call('TIME')
return time[1] * 1000000 + time[2]
