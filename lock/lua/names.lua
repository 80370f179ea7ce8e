-- Reads a page of the names in a shard.
--
-- KEYS   the shard
-- ARGV   a cursor, 0 at first
-- Reply  {the next cursor or 0, names...}
return function(keys, args)
  local page = redis.call('HSCAN', keys[1], args[1], 'COUNT', 100)
  local reply, fields = { page[1] }, page[2]
  for i = 1, #fields, 2 do
    if not string.find(fields[i], '\t', 1, true) then
      reply[#reply + 1] = fields[i]
    end
  end
  return reply
end
