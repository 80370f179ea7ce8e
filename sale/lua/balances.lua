-- \tb:BUYER  a tally of the buyer's balances
local store = require('sale.store')
local tally = require('sale.tally')

-- Far enough below 2^53 that what comes back from holds and refunds still fits.
local MAX_AMOUNT = 1e15
local MAX_NAMES = 32

local balances = {}

function balances.want(buyer)
  store.want('\tb:' .. buyer)
end

function balances.of(buyer)
  return tally.parse(store.get('\tb:' .. buyer))
end

function balances.put(buyer, amounts)
  store.put('\tb:' .. buyer, tally.format(amounts))
end

-- Returns why the buyer cannot pay the debits or take the credits, if so.
function balances.refusal(buyer, entries)
  local amounts = balances.of(buyer)
  for _, entry in ipairs(entries) do
    local key = 'b' .. entry.name
    local amount = amounts[key] or 0
    if entry.kind == 'd' then
      if amount < entry.amount then
        return string.format('insufficient_balance\t%s\t%d', entry.name, amount)
      end
    elseif amount + entry.amount > MAX_AMOUNT then
      return string.format('invalid\tthe balance "%s" would pass %d', entry.name, MAX_AMOUNT)
    elseif not amounts[key] and #amounts >= MAX_NAMES then
      return string.format('invalid\ta buyer has at most %d balances', MAX_NAMES)
    else
      tally.add(amounts, key, 0)
    end
  end
end

-- Adds each debit times one sign, and each credit times another.
function balances.settle(buyer, entries, debit_sign, credit_sign)
  local amounts
  for _, entry in ipairs(entries) do
    local sign = entry.kind == 'd' and debit_sign or credit_sign
    if sign ~= 0 then
      amounts = amounts or balances.of(buyer)
      tally.add(amounts, 'b' .. entry.name, sign * entry.amount)
    end
  end
  if amounts then
    balances.put(buyer, amounts)
  end
end

return balances
