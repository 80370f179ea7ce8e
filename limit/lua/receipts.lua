-- Takes and charges that have an id. Each rule keeps a receipt of what it charged,
-- which makes a repeat harmless and a refund possible.
--
-- Each operation returns an outcome and a number for each rule, or an obstacle alone.
local cells, record = require('limit.cells'), require('limit.record')

-- Even under a short window, a receipt outlasts the engine's resending.
local SHORTEST_LIFE_US = 10 * 1000000

-- For each rule of the current request: its receipt or false, and its number in the reply.
local found, numbers = {}, {}

-- Fills in `found`, or returns an obstacle.
local function read_all(rule_count, first, now)
  for i = 1, rule_count do
    local text = cells.text(first + i - 1)
    found[i], numbers[i] = false, 0
    if text then
      local kind, units, expires, mark, epoch = string.match(text, '^1([tr])(%d+) (%d+) (%d+) (%x*)$')
      if not kind then
        return record.obstacle(text)
      end
      if expires + 0 > now then
        found[i] = { refunded = kind == 'r', units = units + 0, expires = expires + 0, mark = mark + 0, epoch = epoch }
      end
    end
  end
end

local function write(index, kind, units, expires, mark, epoch)
  cells.put(index, string.format('1%s%d %d %d %s', kind, units, expires, mark, epoch), expires)
end

local function pay(state, index, cost, now)
  local rule = state.rule
  cells.charge(state, cost, 1)
  -- The epoch ties receipts to this count, and ends when it empties or is reset.
  if state.epoch == '' then
    state.epoch = string.sub(redis.sha1hex(require('limit.binary').pack('>I7', now) .. cells.name(index)), 1, 8)
  end
  local mark = rule.algorithm.mark and rule.algorithm.mark(state, now) or state.at
  write(index, 't', cost, now + math.max(state.life, SHORTEST_LIFE_US), mark, state.epoch)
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
      is_paid, numbers[i] = false, needs_room and cells.wait(states[i], cost) or 0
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
      if receipt.epoch == state.epoch then
        numbers[i] = rule.algorithm.give_back(state, rule, math.min(units, receipt.units), receipt.mark)
        record.advance(state, rule, now)
        cells.keep(state)
      end
      write(first + i - 1, 'r', numbers[i], receipt.expires, 0, '')
      outcome = 1
    end
  end
  return outcome, numbers
end

return receipts
