-- Decides a batch of requests at the hub: see hub_store.lua.
--
-- Key        the hub
-- Arguments  the number of values; for each its name, the microseconds that its
--            loan must still last, and the loan from its home or ''; then see batch.lua
-- Reply      {the indexes of the values that need a loan, see decide.lua and packed.lua}
return function(keys, args, now)
  local count, names, needs, offers = args[1] + 0, {}, {}, {}
  for i = 1, count do
    names[i], needs[i], offers[i] = args[3 * i - 1], args[3 * i] + 0, args[3 * i + 1]
  end
  local batch = require('limit.batch')
  local reply, wanted = require('limit.hub_store')(keys[1], names, needs, offers, now, batch, args, 3 * count + 2, now)
  return { wanted, require('limit.packed')(reply) }
end
