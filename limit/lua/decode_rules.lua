-- Returns the rules that Go has encoded: for each, its letter and then, in 8 bytes
-- each, what else rule.lua takes. A Function remembers them between calls.
local new_rule, unpack = require('limit.rule'), require('limit.binary').unpack

local RULE_SIZE, MAX_REMEMBERED = 41, 1000

local known, count = {}, 0

local function rules_of(text)
  local rules = known[text]
  if rules then
    return rules
  elseif #text == RULE_SIZE then
    rules = { new_rule(string.sub(text, 1, 1), unpack('>I8I8I8I8I8', text, 2)) }
  else
    -- One table for equal rules lets different limiters share an open value.
    rules = {}
    for at = 1, #text, RULE_SIZE do
      rules[#rules + 1] = rules_of(string.sub(text, at, at + RULE_SIZE - 1))[1]
    end
  end
  if count >= MAX_REMEMBERED then
    known, count = {}, 0
  end
  known[text], count = rules, count + 1
  return rules
end

return rules_of
