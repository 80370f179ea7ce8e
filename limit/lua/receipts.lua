-- Takes and charges that have an id. Each rule keeps a receipt of what it charged,
-- which makes a repeat harmless and a refund possible.
--
-- Each operation returns an outcome and a number for each rule, or an obstacle alone.
local cache, record, receipt_codec = require('limit.cache'), require('limit.record'), require('limit.receipt')

-- For each rule of the current request: its receipt or false, and its number in the reply.
local found, numbers = {}, {}

-- Fills in `found`, or returns an obstacle.
local function read_all(rule_count, first, now)
  for i = 1, rule_count do
    local text = cache.text(first + i - 1)
    found[i], numbers[i] = false, 0
    if text then
      local receipt = receipt_codec.read(text)
      if not receipt then
        return record.obstacle(text)
      end
      found[i] = receipt.expires > now and receipt
    end
  end
end

local function pay(state, index, cost, now)
  cache.charge(state, cost, 1)
  if state.generation == '' then
    state.generation = receipt_codec.new_generation(cache.name(index), now)
  end
  cache.put(index, receipt_codec.of_take(state.rule, cost, state.at, state.life, state.generation, now))
end

local function pay_once(states, rule_count, first, cost, now, needs_room)
  local obstacle = read_all(rule_count, first, now)
  if obstacle then
    return obstacle
  end
  local is_paid, has_room = true, true
  for i = 1, rule_count do
    found[i] = found[i] and not found[i].refunded and found[i]
    if not found[i] then
      is_paid, numbers[i] = false, needs_room and cache.wait(states[i], cost) or 0
      has_room = has_room and numbers[i] == 0 and not (needs_room and states[i].banned > 0)
    elseif found[i].units ~= cost then
      return 'id_conflict'
    end
  end
  if is_paid or not has_room then
    return is_paid and 'replayed' or 0, numbers
  end
  for i = 1, rule_count do
    if not found[i] then
      pay(states[i], first + i - 1, cost, now)
    end
  end
  return 1, numbers
end

local receipts = { charge_once = pay_once }

function receipts.take_once(states, rule_count, first, cost, now)
  return pay_once(states, rule_count, first, cost, now, true)
end

-- Stands for the whole take, as the units of a refund.
local ALL = 2 ^ 53
receipts.ALL = ALL

function receipts.refund(states, rule_count, first, units, now)
  local obstacle = read_all(rule_count, first, now)
  if obstacle then
    return obstacle
  end
  for i = 1, rule_count do
    if found[i] and not found[i].refunded and units ~= ALL and units > found[i].units then
      return 'over_refund'
    end
  end

  local outcome = 0
  for i = 1, rule_count do
    local receipt, state, rule = found[i], states[i], states[i].rule
    if receipt and receipt.refunded then
      numbers[i], outcome = receipt.units, outcome == 0 and 'replayed' or outcome
    elseif receipt then
      if receipt.generation == state.generation then
        numbers[i] = rule.algorithm.give_back(state, rule, math.min(units, receipt.units), receipt.mark)
        record.advance(state, rule, now)
        cache.keep(state)
      end
      cache.put(first + i - 1, receipt_codec.of_refund(numbers[i], receipt.expires))
      outcome = 1
    end
  end
  return outcome, numbers
end

return receipts
