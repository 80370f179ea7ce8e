-- Decides a batch of requests.
--
-- Keys       the values of each request in turn
-- Arguments  'log' if any rule is a sliding log, or ''; then see batch.lua
-- Reply      see decide.lua and packed.lua
return function(keys, args, now)
  local reply = require('limit.home_store')(keys, args[1] == 'log', now, require('limit.batch'), args, 2, now)
  return require('limit.packed')(reply)
end
