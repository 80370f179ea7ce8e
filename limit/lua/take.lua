-- Decides a batch of takes that each have one rule, with no log and no ban.
--
-- Keys       the count of each request and then, if it has an id, its receipt
-- Arguments  see batch.lua
-- Reply      see decide.lua and packed.lua
local take_one, rules_of, read_group = require('limit.take_one'), require('limit.decode_rules'), require('limit.group')
local packed = require('limit.packed')

return function(keys, args, now)
  local reply, first = take_one.begin(keys), 1
  for at = 1, #args, 2 do
    local operation, cost, count, times = read_group(args[at + 1])
    first = take_one.decide(operation, rules_of(args[at]), first, count, cost, times, now)
  end
  return packed(reply)
end
