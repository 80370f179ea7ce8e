-- used   the units taken in the window that began at the time `at`
-- extra  those of the window before
--
-- The earlier takes are assumed to have come evenly, the first as their window
-- began, and each leaves whole. So even traffic within the limit always passes.
-- Their size is assumed to be the least cost in their window: state.earlier_least_cost
-- for the window before, and state.least_cost for this one. With no state, both are 1.
local muldiv = require('limit.muldiv')

local sliding = { kind = 119, grows = true } -- "w"

function sliding.advance(rule, now, used, at, extra, state)
  local window, still_counted = rule.window, 0
  if now >= at + 2 * window then
    used, extra = 0, 0
  elseif now >= at + window then
    at, used, extra = at + window, 0, used
    if state then
      state.least_cost, state.earlier_least_cost = 1, state.least_cost
    end
  end
  if extra > 0 then
    still_counted = extra - muldiv(extra, now - at, window) - 1
    still_counted = still_counted - still_counted % (state and state.earlier_least_cost or 1)
  end
  if used + still_counted == 0 then
    return 0, now, 0, rule.limit
  end
  return used, at, extra, rule.limit - used - still_counted
end

function sliding.charge(state, _, _, _, cost)
  if cost < state.least_cost or state.used == 0 then
    state.least_cost = cost
  end
end

function sliding.fits_at(rule, cost, used, at, extra, state)
  local ends, fading, room = at + rule.window, extra, rule.limit - cost - used
  local least_cost = state and state.earlier_least_cost or 1
  if room < 0 then
    ends, fading, room = ends + rule.window, used, rule.limit - cost
    least_cost = state and state.least_cost or 1
  end
  return ends - muldiv(math.min(room - room % least_cost + least_cost, fading), rule.window, fading)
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
