-- Decides one request. Its cells start at the index `first`: a state for each
-- rule and then, if it has an id, a receipt for each.
--
-- Appends an outcome to the reply, and three numbers for each rule: what
-- remains, the microseconds until a refused cost fits (-1 for never; for a
-- refund, the units given back), and those until all is free again.
--
-- The outcome is how many of `times` equal requests pass, or 'replayed'. These
-- come with only the time after them, and change nothing: 'gathered', 'unreadable',
-- 'other_period', 'id_conflict', 'over_refund'.
local cells = require('limit.cells')
local open, wait, keep = cells.open, cells.wait, cells.keep

local states = {}

local function charge(state, units, now)
  local rule = state.rule
  if rule.algorithm.charge then
    rule.algorithm.charge(state, rule, units, now)
  end
  state.used, state.free = state.used + units, state.free - units
  keep(state, wait(state, rule.capacity))
end

local function count_fitting(rule_count, cost, times)
  for i = 1, rule_count do
    local free = states[i].free
    if free < times * cost then
      times = free > 0 and (free - free % cost) / cost or 0
    end
  end
  return times
end

return function(reply, operation, rules, first, cost, times, now)
  local length, rule_count = #reply + 1, #rules
  for i = 1, rule_count do
    local rule = rules[i]
    local state, obstacle = open(first + i - 1, rule)
    if rule.ends and (now >= rule.ends or now < rule.ends - rule.window) then
      obstacle = 'other_period'
    end
    if obstacle then
      reply[length], reply[length + 1], reply.has_words = obstacle, now, true
      return
    end
    states[i] = state
  end

  local outcome, details
  if operation == 'take' then
    outcome = count_fitting(rule_count, cost, times)
    for i = 1, outcome > 0 and rule_count or 0 do
      charge(states[i], outcome * cost, now)
    end
  elseif operation == 'peek' then
    outcome = count_fitting(rule_count, cost, 1) * times
  elseif operation == 'reset' then
    for i = 1, rule_count do
      cells.put(first + i - 1, '', 0)
      states[i] = open(first + i - 1, rules[i])
    end
    outcome = times
  else
    outcome, details = require('limit.receipts')[operation](states, rule_count, first + rule_count, cost, now, charge)
    reply.has_words = reply.has_words or type(outcome) == 'string'
    if not details then
      reply[length], reply[length + 1] = outcome, now
      return
    end
  end

  reply[length] = outcome
  for i = 1, rule_count do
    local state = states[i]
    reply[length + 1] = state.free > 0 and state.free or 0
    reply[length + 2] = details and details[i] or outcome == times and 0 or wait(state, cost)
    local life = outcome ~= 0 and operation == 'take' and state.life or wait(state, state.rule.capacity)
    if outcome == 0 and life > 0 and operation ~= 'peek' and now + life > state.expires then
      keep(state, life) -- a changed rule needs the key for longer
    end
    reply[length + 3], length = life, length + 3
  end
end
