-- Decides the requests that Go sends, whose cells follow each other.
--
-- From args[from], five arguments describe each group of like requests:
--   operation  take, take_once, peek, reset or refund
--   rules      "ALGORITHM LIMIT WINDOW_US BURST ENDS_US;" for each
--   cost
--   count      how many requests, each with cells of its own
--   times      how often each of them is made
local decide, new_rule = require('limit.decide'), require('limit.rule')

return function(args, from, now)
  local reply, first, parsed = {}, 1, {}
  for group = from, #args, 5 do
    local operation, text = args[group], args[group + 1]
    local rules = parsed[text]
    if not rules then
      rules = {}
      for algorithm, limit, window, burst, ends in string.gmatch(text, '(%S+) (%d+) (%d+) (%d+) (%d+);') do
        rules[#rules + 1] = new_rule(algorithm, limit + 0, window + 0, burst + 0, ends + 0)
      end
      parsed[text] = rules
    end
    local cost, times = args[group + 2] + 0, args[group + 4] + 0
    local width = (operation == 'take_once' or operation == 'refund') and 2 * #rules or #rules
    for _ = 1, args[group + 3] + 0 do
      decide(reply, operation, rules, first, cost, times, now)
      first = first + width
    end
  end
  return reply
end
