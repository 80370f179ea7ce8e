-- used   the tokens that are missing from the bucket at the time `at`; a charge can leave a debt
-- extra  how far the next one has refilled, in parts of which `window` make a token
local muldiv = require('limit.muldiv')

local bucket = { kind = 98, grows = true, refills = true } -- "b"

function bucket.advance(rule, now, used, at, extra)
  local elapsed, limit, window, capacity = now - at, rule.limit, rule.window, rule.capacity
  if elapsed > 0 then
    at = now
    if elapsed * limit > 2 * used * window then
      used = 0 -- long since full, and too far back to multiply exactly
    else
      local tokens, parts = muldiv(elapsed, limit, window)
      used, extra = used - tokens, extra % window + parts
      if extra >= window then
        used, extra = used - 1, extra - window
      end
    end
  end
  if used <= 0 then
    return 0, at, 0, capacity
  end
  return used, at, extra, capacity - used
end

function bucket.fits_at(rule, cost, used, at, extra)
  local limit, window = rule.limit, rule.window
  local whole, parts = muldiv(cost + used - rule.capacity, window, limit)
  parts = parts - extra % window
  return at + whole + (parts + -parts % limit) / limit -- rounded up
end

function bucket.give_back(state, rule, units, mark)
  local missing = math.ceil((mark - state.at) * rule.limit / rule.window)
  units = math.max(math.min(units, missing, state.used), 0)
  state.used = state.used - units
  return units
end

return bucket
