-- Runs a batch of operations on counters.
--
-- Keys       a counter for each request
-- Arguments  for each run of like requests: "get", "reset" or, for an add,
--            "MIN MAX TTL_US ID_LIFE_US"; the delta; the id or ''; how many requests
-- Reply      four values for each request: see counters.lua and packed.lua
local counters = require('limit.counters')

return function(keys, args, now)
  local reply, index, has_words = {}, 0, false
  counters.begin()
  for run = 1, #args, 4 do
    local operation, id, terms = counters[args[run]], args[run + 2], nil
    if not operation then
      local min, max, ttl_us, id_life_us = string.match(args[run], '(%S+) (%S+) (%S+) (%S+)')
      operation, terms = counters.add, counters.terms(args[run + 1], min, max, ttl_us + 0, id_life_us + 0)
    end
    for _ = 1, args[run + 3] + 0 do
      local code, high, low, life = operation(keys[index + 1], now, terms, id)
      local at = 4 * index
      reply[at + 1] = code == 'ok' and 0 or code
      reply[at + 2] = high
      reply[at + 3] = low
      reply[at + 4] = life
      has_words = has_words or code ~= 'ok'
      index = index + 1
    end
  end
  counters.flush(now)
  reply.has_words = has_words
  return require('limit.packed')(reply)
end
