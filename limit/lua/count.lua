-- Runs a batch of operations on counters.
--
-- Keys       a counter for each request
-- Arguments  three for each: "get", "reset" or "MIN MAX TTL_US ID_LIFE_US" for an
--            add; its delta; its id or ''
-- Reply      three values for each: see counters.lua
local counters, int64 = require('limit.counters'), require('limit.int64')

return function(keys, args, now)
  local reply, parsed = {}, {}
  for i, key in ipairs(keys) do
    local at = 3 * i - 2
    local operation = args[at]
    if operation == 'get' or operation == 'reset' then
      reply[at], reply[at + 1], reply[at + 2] = counters[operation](key, now)
    else
      local terms = parsed[operation]
      if not terms then
        local min, max, ttl_us, id_life_us = string.match(operation, '(%S+) (%S+) (%S+) (%S+)')
        terms = { min = int64.parse(min), max = int64.parse(max), ttl = ttl_us + 0, id_life = id_life_us + 0 }
        parsed[operation] = terms
      end
      reply[at], reply[at + 1], reply[at + 2] = counters.add(key, now, terms, args[at + 1], args[at + 2])
    end
  end
  counters.flush(now)
  return reply
end
