-- Returns the server's time in microseconds.
return function()
  local time = redis.call('TIME')
  return time[1] * 1000000 + time[2]
end
