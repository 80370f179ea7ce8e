-- used   the units taken in the window that began at the time `at`
-- extra  those of the window before, which count less as this one goes on
local muldiv = require('limit.muldiv')

local sliding = { kind = 119 } -- "w"

function sliding.advance(rule, now, used, at, extra)
  local window = rule.window
  if now >= at + 2 * window then
    used, extra = 0, 0
  elseif now >= at + window then
    at, used, extra = at + window, 0, used
  end
  if used + extra == 0 then
    at = now
  end
  local faded = muldiv(extra, now > at and now - at or 0, window)
  return used, at, extra, rule.limit - used - (extra - faded)
end

function sliding.fits_at(rule, cost, used, at, extra)
  local ends, fading, room = at + rule.window, extra, rule.limit - cost - used
  if room < 0 then
    ends, fading, room = ends + rule.window, used, rule.limit - cost
  end
  return ends - muldiv(room, rule.window, fading)
end

function sliding.give_back(state, rule, units, mark)
  local count = mark == state.at and 'used' or mark == state.at - rule.window and 'extra'
  if not count then
    return 0
  end
  units = math.min(units, state[count]) -- under a changed window, the mark can match another one
  state[count] = state[count] - units
  return units
end

return sliding
