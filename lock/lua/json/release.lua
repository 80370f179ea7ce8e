-- Runs release.lua with its arguments in one JSON array, which Redis reads faster than a long ARGV.
local release = require('lock.release')

return function(keys, args, now_us)
  return release(keys, cjson.decode(args[1]), now_us)
end
