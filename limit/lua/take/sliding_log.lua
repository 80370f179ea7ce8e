-- See take_one.lua.
return function(keys, args, now)
  local reply = require('limit.take_one')(require('limit.algorithm.sliding_log'), keys, args, now)
  return require('limit.packed')(reply)
end
