-- The stored form of a receipt (see receipts.lua): "1", then "t" or, once it is
-- refunded, "r"; in decimal the units, when it expires and the take's mark; and
-- the generation of the count.
local receipt = {}

-- Even under a short window, a receipt outlasts the engine's resending.
local SHORTEST_LIFE_US = 10 * 1000000

-- A generation ties receipts to a count, and ends when that empties or is reset. It is
-- made from the name of a new receipt.
function receipt.new_generation(name, now)
  return string.sub(redis.sha1hex(string.format('%d', now) .. name), 1, 8)
end

-- Returns the text and the expiry for a take that left its count with this `at` and life.
-- Tokens refill in the order in which they were taken, so a bucket marks a take
-- with the time at which its last one is back.
function receipt.of_take(rule, units, at, life, generation, now)
  local expires = now + (life > SHORTEST_LIFE_US and life or SHORTEST_LIFE_US)
  return string.format('1t%d %d %d %s', units, expires, rule.algorithm.refills and now + life or at, generation),
    expires
end

function receipt.of_refund(units, expires)
  return string.format('1r%d %d 0 ', units, expires), expires
end

-- Returns nil for any other text.
function receipt.read(text)
  local kind, units, expires, mark, generation = string.match(text, '^1([tr])(%d+) (%d+) (%d+) (%x*)$')
  return kind
    and { refunded = kind == 'r', units = units + 0, expires = expires + 0, mark = mark + 0, generation = generation }
end

return receipt
