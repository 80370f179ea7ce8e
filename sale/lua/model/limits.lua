-- Checks and counts all kinds of limit. Charges are as coverage.lua gives them.
--
-- A purchase is what is asked for: buyer; keys; returning, unless the buyer certainly has
-- no order yet; replaces, the held order that it would take the place of; and late, for
-- an expired order that is being confirmed.
local coverage = require('sale.model.coverage')
local key_limits = require('sale.model.key_limits')
local period_of = require('sale.model.calendar')
local shard = require('sale.model.shard')
local usage = require('sale.model.usage')

local limits = {}

-- Returns what a purchase would free of a limit, by replacing a hold.
local function freed(purchase, limit, counter)
  local order = purchase.replaces
  if not order then
    return 0
  elseif counter then
    return order.details and key_limits.counted(order.details.charges, order.terms)[counter] or 0
  elseif period_of(limit, usage.counted_at(order)) == period_of(limit, shard.now) then
    for _, charge in ipairs(coverage.charges(order.terms)) do
      if charge.limit.counter == limit.counter then
        return charge.units
      end
    end
  end
  return 0
end

-- Returns why the charges do not fit, if so.
function limits.refusal(purchase, charges)
  local counters, refusal = {}, nil
  if purchase.returning then
    counters, refusal = usage.counters(purchase.buyer, charges)
  end
  for _, charge in ipairs(refusal and {} or charges) do
    local limit, used, counter = charge.limit, 0, nil
    if limit.by then
      counter = key_limits.counter(limit, purchase.keys)
      if not counter and not purchase.late then
        return string.format(
          'invalid\tthe order lacks the key "%s", which the limit "%s" counts by',
          limit.by,
          limit.name
        )
      end
      used = counter and select(2, key_limits.current(limit, counter)) or used
    else
      used = usage.used(counters, limit, period_of(limit, shard.now))
    end
    local kept = math.min(freed(purchase, limit, counter), used) -- what it took in an earlier period frees nothing
    local remaining = limit.max - used + kept
    if charge.units > remaining and charge.units > kept then
      refusal = refusal or string.format('buyer_limit\t%s\t%d', limit.name, math.max(remaining, 0))
    end
  end
  return refusal
end

-- Counts charges from now on for the order in a field, before its record is stored.
-- Returns the text that its details must keep as charges.
function limits.take(purchase, field, charges)
  if purchase.returning then
    usage.add(purchase.buyer, field, charges, shard.now, 1)
  end
  return key_limits.take(charges, purchase.keys)
end

-- Gives back the allowance for some lines of an order, before its record changes.
function limits.give_back(order, lines)
  usage.add(order.buyer, order.field, coverage.charges(lines), usage.counted_at(order), -1)
  if order.details then
    key_limits.give_back(order.details.charges, lines)
  end
end

return limits
