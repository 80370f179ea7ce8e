-- Runs a batch of operations on counters.
--
-- Keys       a counter for each request
-- Arguments  three for each: "get", "reset" or "MIN MAX TTL_US ID_LIFE_US" for an
--            add; its delta; its id or ''
-- Reply      three values for each: see counters.lua
local counters = require('limit.counters')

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
        terms = { min, max, ttl_us + 0, id_life_us + 0 }
        parsed[operation] = terms
      end
      reply[at], reply[at + 1], reply[at + 2] =
        counters.add(key, now, args[at + 1], terms[1], terms[2], terms[3], args[at + 2], terms[4])
    end
  end
  counters.flush(now)
  return reply
end
