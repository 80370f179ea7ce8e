-- Runs renew.lua with its arguments in one JSON array, which Redis reads faster than a long ARGV.
local renew = require('lock.renew')

return function(keys, args, now_us)
  return renew(keys, cjson.decode(args[1]), now_us)
end
