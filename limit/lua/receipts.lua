-- Takes that have an id. Each rule keeps a receipt of what it charged, which
-- makes a repeat harmless and a refund possible.
--
-- Both operations return an outcome and a number for each rule, or an obstacle alone.
local cells, record = require('limit.cells'), require('limit.record')

-- Even under a short window, a receipt outlasts the engine's resending.
local SHORTEST_LIFE_US = 10 * 1000000

local function read_all(rule_count, first, now)
  local found = {}
  for i = 1, rule_count do
    local text = cells.text(first + i - 1)
    if text then
      local kind, units, expires, mark, epoch = string.match(text, '^1([tr])(%d+) (%d+) (%d+) (%x*)$')
      if not kind then
        return nil, record.obstacle(text)
      end
      if expires + 0 > now then
        found[i] = { refunded = kind == 'r', units = units + 0, expires = expires + 0, mark = mark + 0, epoch = epoch }
      end
    end
  end
  return found
end

local function write(index, kind, units, expires, mark, epoch, now)
  cells.put(index, string.format('1%s%d %d %d %s', kind, units, expires, mark, epoch), expires - now)
end

local receipts = {}

function receipts.take_once(states, rule_count, first, cost, now, charge)
  local found, obstacle = read_all(rule_count, first, now)
  if not found then
    return obstacle
  end
  local unpaid, waits, outcome = {}, {}, 1
  for i = 1, rule_count do
    waits[i] = 0
    if not found[i] or found[i].refunded then
      unpaid[#unpaid + 1], waits[i] = i, cells.wait(states[i], cost)
      outcome = waits[i] == 0 and outcome or 0
    elseif found[i].units ~= cost then
      return 'id_conflict'
    end
  end
  if #unpaid == 0 then
    return 'replayed', waits
  elseif outcome == 0 then
    return 0, waits
  end

  for _, i in ipairs(unpaid) do
    local state, rule = states[i], states[i].rule
    charge(state, cost, now)
    -- The epoch ties receipts to this count, and ends when it empties or is reset.
    if state.epoch == '' then
      state.epoch = string.sub(redis.sha1hex(string.format('%d', now) .. cells.name(first + i - 1)), 1, 8)
    end
    local mark = rule.algorithm.mark and rule.algorithm.mark(state, rule) or state.at
    write(first + i - 1, 't', cost, now + math.max(state.life, SHORTEST_LIFE_US), mark, state.epoch, now)
  end
  return 1, waits
end

-- With -1 units, gives back the whole take.
function receipts.refund(states, rule_count, first, units, now)
  local found, obstacle = read_all(rule_count, first, now)
  if not found then
    return obstacle
  end
  for _, receipt in pairs(found) do
    if not receipt.refunded and units > receipt.units then
      return 'over_refund'
    end
  end

  local given, outcome = {}, 0
  for i = 1, rule_count do
    local receipt, state, rule = found[i], states[i], states[i].rule
    given[i] = 0
    if receipt and receipt.refunded then
      given[i], outcome = receipt.units, outcome == 0 and 'replayed' or outcome
    elseif receipt then
      if receipt.epoch == state.epoch then
        given[i] = rule.algorithm.give_back(state, rule, units >= 0 and units or receipt.units, receipt.mark)
        record.advance(state, rule, now)
        cells.keep(state, cells.wait(state, rule.capacity))
      end
      write(first + i - 1, 'r', given[i], receipt.expires, 0, '', now)
      outcome = 1
    end
  end
  return outcome, given
end

return receipts
