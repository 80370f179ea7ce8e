-- used   the units taken in the window that began at the time `at`
-- extra  those of the window before, which count less as this one goes on
local muldiv = require('limit.muldiv')

local sliding = { kind = 119 } -- "w"

function sliding.advance(state, rule, now)
  local window = rule.window
  if now >= state.at + 2 * window then
    state.used, state.extra = 0, 0
  elseif now >= state.at + window then
    state.at, state.used, state.extra = state.at + window, 0, state.used
  end
  if state.used + state.extra == 0 then
    state.at, state.epoch = now, ''
  end
  local faded = muldiv(state.extra, math.max(now - state.at, 0), window)
  state.free = rule.limit - state.used - (state.extra - faded)
end

function sliding.fits_at(state, rule, cost)
  local ends, fading, room = state.at + rule.window, state.extra, rule.limit - cost - state.used
  if room < 0 then
    ends, fading, room = ends + rule.window, state.used, rule.limit - cost
  end
  return ends - muldiv(room, rule.window, fading)
end

function sliding.give_back(state, rule, units, mark)
  local count = mark == state.at and 'used' or mark == state.at - rule.window and 'extra'
  if not count then
    return 0
  end
  state[count] = state[count] - units
  return units
end

return sliding
