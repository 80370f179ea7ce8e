-- \tb:BUYER  a tally of the buyer's balances
--
-- Amounts are a tally of debits and credits. An expiry cannot be refused, so what
-- holds have debited is bounded too: with all of it back, a balance is below 2^53, and exact.
local shard = require('sale.model.shard')
local store = require('sale.model.store')
local tally = require('sale.model.tally')

local MAX_AMOUNT, MAX_HELD_DEBITS, MAX_NAMES = 1e15, 7e15, 32
local DEBIT = string.byte('d')

local balances = {}

function balances.of(buyer)
  local loaded = shard.cached('balances')
  loaded[buyer] = loaded[buyer] or tally.decode(store.get('\tb:' .. buyer))
  return loaded[buyer]
end

local function balance_key(key)
  return 'b' .. string.sub(key, 2)
end

-- Returns a refusal if a balance would leave its bounds with each debit times one sign
-- added, and each credit times another.
function balances.out_of_bounds(buyer, amounts, debit_sign, credit_sign)
  local current, changes = balances.of(buyer), {}
  for _, key in ipairs(amounts) do
    tally.add(changes, balance_key(key), amounts[key] * (string.byte(key) == DEBIT and debit_sign or credit_sign))
  end
  local names = #current
  for _, key in ipairs(changes) do
    local change = changes[key]
    local after = (current[key] or 0) + change
    names = names + ((change ~= 0 and not current[key]) and 1 or 0)
    if (change > 0 and after > MAX_AMOUNT) or (change < 0 and after < -MAX_AMOUNT) then
      return string.format(
        'invalid\tthe balance "%s" would pass %d',
        string.sub(key, 2),
        change > 0 and MAX_AMOUNT or -MAX_AMOUNT
      )
    elseif names > #current and names > MAX_NAMES then
      return string.format('invalid\ta buyer has at most %d balances', MAX_NAMES)
    end
  end
end

-- Returns why the buyer cannot pay the debits or take the credits, if so. The
-- debits in kept are those of a hold that these amounts would replace.
function balances.refusal(buyer, amounts, kept)
  local current, debits, has_credits = balances.of(buyer), 0, false
  for i = 1, #amounts do
    local key = amounts[i]
    if string.byte(key) == DEBIT then
      local already = kept and kept[key] or 0
      local spendable = (current[balance_key(key)] or 0) + already
      if amounts[key] > spendable and amounts[key] > already then
        return string.format('insufficient_balance\t%s\t%d', string.sub(key, 2), spendable)
      end
      debits = debits + amounts[key]
    else
      has_credits = true
    end
  end
  if shard.held_debits + debits > MAX_HELD_DEBITS then
    return string.format('invalid\tthe debits of all open holds would pass %d', MAX_HELD_DEBITS)
  end
  return has_credits and balances.out_of_bounds(buyer, amounts, 0, 1)
end

-- Adds each debit times one sign, and each credit times another.
function balances.settle(buyer, amounts, debit_sign, credit_sign)
  local current
  for i = 1, #amounts do
    local key = amounts[i]
    local sign = string.byte(key) == DEBIT and debit_sign or credit_sign
    if sign ~= 0 then
      current = current or balances.of(buyer)
      tally.add(current, balance_key(key), sign * amounts[key])
    end
  end
  if current then
    local record = tally.encode(current)
    store.put('\tb:' .. buyer, record)
    shard.report('balances', buyer, record)
  end
end

-- Adds the debits, times a sign, to the total of open holds. Returns whether there are credits.
function balances.count_held(amounts, sign)
  local has_credits = false
  for i = 1, #amounts do
    if string.byte(amounts[i]) == DEBIT then
      shard.held_debits = shard.held_debits + sign * amounts[amounts[i]]
    else
      has_credits = true
    end
  end
  return has_credits
end

-- Takes the debits of a new hold.
function balances.hold(buyer, amounts)
  balances.settle(buyer, amounts, -1, 0)
  balances.count_held(amounts, 1)
end

-- Gives them back.
function balances.release(buyer, amounts)
  balances.settle(buyer, amounts, 1, 0)
  balances.count_held(amounts, -1)
end

-- Gives the credits of a hold that is being sold, or returns a refusal.
function balances.confirm(buyer, amounts)
  if balances.count_held(amounts, 0) then
    local refusal = balances.out_of_bounds(buyer, amounts, 0, 1)
    if refusal then
      return refusal
    end
    balances.settle(buyer, amounts, 0, 1)
  end
  balances.count_held(amounts, -1)
end

return balances
