-- Decides one request. Its values start at the index `first`: a state for each
-- rule and then, if it has an id, a receipt for each.
--
-- Appends an outcome to the reply, and three numbers for each rule: what
-- remains (under a ban, -1 less that), the microseconds until a refused cost fits
-- (-1 for never; for a refund, the units given back), and those until all is free again.
--
-- The outcome is how many of `times` equal requests pass, or 'replayed'. These
-- come with only the time after them, and change nothing: 'gathered', 'unreadable',
-- 'other_period', 'id_conflict', 'over_refund'. 'gathered' means that a value is at the
-- hub or, to a call there, that it is not. 'other_period' means that a rule names a
-- calendar period which Redis's clock is not in.
local cache = require('limit.cache')
local open, wait, keep, charge = cache.open, cache.wait, cache.keep, cache.charge

local states = {}

local function count_fitting(rule_count, cost, times)
  for i = 1, rule_count do
    local free = states[i].banned > 0 and 0 or states[i].free
    if free < times * cost then
      times = free > 0 and (free - free % cost) / cost or 0
    end
  end
  return times
end

-- Returns the microseconds until a refused cost may pass. A take that finds no room
-- begins the rule's ban; later ones do not lengthen it.
local function refuse(state, delay, is_take, now)
  local ban = state.rule.ban
  if is_take and delay > 0 and ban > 0 and state.banned == 0 then
    state.ban, state.banned, state.stale = { at = now, expires = now + ban }, ban, true
  end
  return delay >= 0 and delay < state.banned and state.banned or delay
end

return function(reply, operation, rules, first, cost, times, now)
  local length, rule_count = #reply + 1, #rules
  for i = 1, rule_count do
    local rule = rules[i]
    local state, obstacle = open(first + i - 1, rule)
    local outside_period = rule.ends and (now >= rule.ends or now < rule.ends - rule.window)
    if outside_period then
      obstacle = 'other_period'
    end
    if obstacle then
      reply[length], reply[length + 1], reply.has_words = obstacle, now, true
      return
    end
    states[i] = state
  end

  local outcome, details
  if operation == 'take' or operation == 'charge' then
    outcome = operation == 'take' and count_fitting(rule_count, cost, times) or times
    if outcome > 0 then
      for i = 1, rule_count do
        charge(states[i], cost, outcome)
      end
    end
  elseif operation == 'peek' then
    outcome = count_fitting(rule_count, cost, 1) * times
  elseif operation == 'reset' then
    for i = 1, rule_count do
      cache.put(first + i - 1, nil, 0)
      states[i] = open(first + i - 1, rules[i])
    end
    outcome = times
  else
    outcome, details = require('limit.receipts')[operation](states, rule_count, first + rule_count, cost, now)
    reply.has_words = reply.has_words or type(outcome) == 'string'
    if not details then
      reply[length], reply[length + 1] = outcome, now
      return
    end
  end

  reply[length] = outcome
  local is_refused = outcome ~= times and outcome ~= 'replayed' and operation ~= 'refund'
  for i = 1, rule_count do
    local state, detail = states[i], details and details[i] or 0
    if is_refused then
      detail = refuse(state, details and detail or wait(state, cost), operation ~= 'peek', now)
    end
    local life = state.life or wait(state, state.rule.capacity)
    -- A changed rule may need the key for longer.
    local outlives_key = is_refused and operation ~= 'peek' and life > 0 and now + life > state.expires
    if state.stale or outlives_key then
      keep(state)
    end
    local remaining, banned = state.free > 0 and state.free or 0, state.banned
    reply[length + 1] = banned > 0 and -1 - remaining or remaining
    reply[length + 2] = detail
    reply[length + 3] = banned > life and banned or life
    length = length + 3
  end
end
