-- Decides a batch of requests.
--
-- Keys       the cells of each request in turn
-- Arguments  see batch.lua
-- Reply      see decide.lua
return function(keys, args, now)
  return require('limit.home_store')(keys, now, require('limit.batch'), args, 1, now)
end
