-- Runs acquire.lua, renew.lua or release.lua on each shard of a call. One call
-- for all of them spreads its fixed cost over a batch that is small.
--
-- json     an array with each shard's arguments, which Redis reads faster than a long ARGV
-- Returns  now_us if every request had the usual answer; otherwise {now_us, then
--          the lines of each shard, as in batch.lua}
return function(operation, keys, json, now_us)
  local args, reply = cjson.decode(json), nil
  for i = 1, #keys do
    local lines = operation(keys[i], args[i], now_us)
    if lines then
      reply = reply or { now_us, '', '', '', '' }
      reply[i + 1] = lines
    end
  end
  return reply or now_us
end
