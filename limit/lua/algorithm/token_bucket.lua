-- used   the tokens that are missing from the bucket at the time `at`
-- extra  how far the next one has refilled, in parts of which `window` make a token
local muldiv = require('limit.muldiv')
local ceil = math.ceil

local bucket = { kind = 98, grows = true } -- "b"

function bucket.advance(state, rule, now)
  local used, elapsed, window = state.used, now - state.at, rule.window
  if used > rule.capacity then
    used = rule.capacity
  end
  if elapsed > 0 then
    state.at = now
    if elapsed * rule.limit > 2 * used * window then
      used = 0 -- long since full, and too far back to multiply exactly
    else
      local tokens, parts = muldiv(elapsed, rule.limit, window)
      parts = parts + state.extra % window
      used, state.extra = used - tokens - (parts >= window and 1 or 0), parts % window
    end
  end
  if used <= 0 then
    used, state.extra, state.epoch = 0, 0, ''
  end
  state.used, state.free = used, rule.capacity - used
end

function bucket.fits_at(state, rule, cost)
  local whole, parts = muldiv(cost - state.free, rule.window, rule.limit)
  return state.at + whole + ceil((parts - state.extra % rule.window) / rule.limit)
end

-- Tokens refill in the order in which they were taken, so a take is marked with
-- the time at which its last one is back.
function bucket.mark(state, rule)
  return bucket.fits_at(state, rule, rule.capacity)
end

function bucket.give_back(state, rule, units, mark)
  local missing = ceil((mark - state.at) * rule.limit / rule.window)
  units = math.max(math.min(units, missing, state.used), 0)
  state.used = state.used - units
  return units
end

return bucket
