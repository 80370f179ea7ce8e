-- Decides a batch of takes that each have one rule, no log, no ban and no id.
--
-- Keys       the count of each request
-- Arguments  see batch.lua
-- Reply      see decide.lua and packed.lua
local take_one, rules_of, read_group = require('limit.take_one'), require('limit.terms'), require('limit.group')
local packed = require('limit.packed')

return function(keys, args, now)
  local reply, done = take_one.begin(keys), 0
  for at = 1, #args, 2 do
    local _, cost, count, times = read_group(args[at + 1])
    take_one.decide(rules_of(args[at]), done + 1, done + count, cost, times, now)
    done = done + count
  end
  return packed(reply)
end
