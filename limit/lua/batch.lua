-- Decides the requests that Go sends, whose cells follow each other.
--
-- From args[from], five arguments describe each group of like requests:
--   operation  take, take_once, peek, reset or refund
--   rules      for each, its letter and then, in 8 bytes each, what else rule.lua takes
--   cost
--   count      how many requests, each with cells of its own
--   times      how often each of them is made
local decide, new_rule = require('limit.decide'), require('limit.rule')

return function(args, from, now)
  local reply, first, parsed, known = {}, 1, {}, {}
  for group = from, #args, 5 do
    local operation, text = args[group], args[group + 1]
    local rules = parsed[text]
    if not rules then
      rules = {}
      for at = 1, #text, 33 do
        -- One table for equal rules lets different limiters share an open cell.
        local terms = string.sub(text, at, at + 32)
        known[terms] = known[terms]
          or new_rule(string.sub(terms, 1, 1), require('limit.binary').unpack('>I8I8I8I8', terms, 2))
        rules[#rules + 1] = known[terms]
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
