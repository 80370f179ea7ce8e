-- See take_one.lua.
return function(keys, args, now)
  local reply = require('limit.take_one')(require('limit.algorithm.token_bucket'), keys, args, now)
  return require('limit.packed')(reply)
end
