-- Runs acquire.lua with its arguments in one JSON array, which Redis reads faster than a long ARGV.
local acquire = require('lock.acquire')

return function(keys, args, now_us)
  return acquire(keys, cjson.decode(args[1]), now_us)
end
