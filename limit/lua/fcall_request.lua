-- Runs one request for an FCALL caller.
--
-- Keys       a state for each rule and then, with an id, a receipt for each; or the hub
-- Arguments  from args[from], four for each rule (see input.lua); at the hub,
--            then a loan for each key that would have been passed
--
-- Returns the reply of decide.lua, or nil and the reply that says why not.
local input = require('limit.input')

local MAX_RULES = 16

local read_rule = require('shared.remember')(input.rule)

local function invalid(problem)
  return nil, { 'invalid', problem }
end

local function from_hex(digits)
  return string.char(tonumber(digits, 16))
end

local function check_names(names, rule_count)
  local seen = {}
  for i, name in ipairs(names) do
    local _, problem = input.key(i <= rule_count and 'limit' or 'receipt', name)
    if problem or seen[name] then
      return problem or 'a key is given twice'
    end
    seen[name] = true
    if i > rule_count then
      local state = string.gsub(name, '^([^{]*limit)%-id(:[^:]+:[^:]+):[^:]+', '%1%2')
      if state ~= names[i - rule_count] then
        return 'each receipt must have the rule and key of the state at its position'
      end
    end
  end
end

return function(operation, cost, keys, args, from, now)
  local names, offers, last = keys, nil, #args
  if #keys == 1 and string.find(keys[1], '^[^{}]*limit%-hub$') then
    names, offers = {}, {}
    while last >= from and string.find(args[last], '\n%x+$') do
      local name, offer = string.match(args[last], '^([^\n]*)\n(.*)$')
      table.insert(names, 1, name)
      table.insert(offers, 1, (string.gsub(offer, '%x%x', from_hex)))
      last = last - 1
    end
  end

  local rules, rule_count, has_log = {}, (last - from + 1) / 4, false
  if rule_count % 1 ~= 0 or rule_count < 1 or rule_count > MAX_RULES then
    return invalid('give from 1 to 16 rules, of four arguments each')
  end
  for i = 1, rule_count do
    local rule, problem = read_rule(args, from + 4 * (i - 1), from + 4 * i - 1)
    if not rule then
      return invalid(problem)
    end
    rules[i], has_log = rule, has_log or rule.algorithm.has_log
  end
  if (operation == 'take' or operation == 'charge') and #names == 2 * rule_count then
    operation = operation .. '_once'
  elseif #names ~= (operation == 'refund' and 2 or 1) * rule_count then
    return invalid('give a key for each rule and then, for a refund or a take with an id, a receipt key for each')
  end
  local problem = check_names(names, rule_count)
  if problem then
    return invalid(problem)
  end

  local reply, is_plain_rule = {}, rule_count == 1 and not has_log and rules[1].ban == 0
  if offers then
    local needs, decide = {}, require('limit.decide')
    for i = 1, #names do
      needs[i] = input.loan_needed(rules[(i - 1) % rule_count + 1])
    end
    require('limit.hub_store')(keys[1], names, needs, offers, now, decide, reply, operation, rules, 1, cost, 1, now)
  elseif (operation == 'take' or operation == 'take_once') and is_plain_rule then
    local take_one = require('limit.take_one')
    reply = take_one.begin(names)
    take_one.decide(operation, rules, 1, 1, cost, 1, now)
  else
    local decide = require('limit.decide')
    require('limit.home_store')(names, has_log, now, decide, reply, operation, rules, 1, cost, 1, now)
  end

  if #reply > 2 then
    return reply
  elseif reply[1] == 'other_period' then
    return nil, { reply[1], math.floor(now / 1000) }
  end
  return nil, { reply[1] == 'unreadable' and 'unavailable' or reply[1] }
end
