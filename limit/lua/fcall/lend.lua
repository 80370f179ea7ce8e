-- Lends a state or a receipt to the hub: see hub_store.lua.
--
-- Key        the state or receipt
-- Arguments  its rule: see input.lua
-- Reply      {ok, the loan}
local input = require('limit.input')

return function(keys, args, now)
  if #keys ~= 1 or #args ~= 4 then
    return { 'invalid', 'give one key and the four arguments of its rule' }
  end
  local _, key_problem = input.key(string.find(keys[1], '^[^{]*limit%-id:{') and 'receipt' or 'limit', keys[1])
  local rule, rule_problem = input.rule(args, 1)
  if key_problem or rule_problem then
    return { 'invalid', key_problem or rule_problem }
  end
  -- In hexadecimal, for clients that decode every reply as text.
  local loan = string.gsub(require('limit.lend')(keys, { 2 * input.loan_needed(rule) }, now)[1], '.', function(byte)
    return string.format('%02x', string.byte(byte))
  end)
  return { 'ok', keys[1] .. '\n' .. loan }
end
