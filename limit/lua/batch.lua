-- Decides the requests that Go sends, whose values follow each other.
--
-- From args[from], two arguments describe each group of like requests:
--   rules   see decode_rules.lua
--   group   see group.lua
local decide, rules_of, read_group = require('limit.decide'), require('limit.decode_rules'), require('limit.group')

local HAS_RECEIPTS = { take_once = true, charge_once = true, refund = true }

return function(args, from, now)
  local reply, first = {}, 1
  for at = from, #args, 2 do
    local rules, operation, cost, count, times = rules_of(args[at]), read_group(args[at + 1])
    local width = HAS_RECEIPTS[operation] and 2 * #rules or #rules
    for _ = 1, count do
      decide(reply, operation, rules, first, cost, times, now)
      first = first + width
    end
  end
  return reply
end
