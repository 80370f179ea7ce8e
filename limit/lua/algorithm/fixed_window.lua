-- used  the units taken in the window that began at the time `at`
--
-- A window begins with its first take, unless the rule is a calendar period,
-- which gives the time that it `ends`.
local fixed = { kind = 102 } -- "f"

function fixed.advance(state, rule, now)
  local begins = rule.ends and rule.ends - rule.window
  if state.at < (begins or now - rule.window + 1) then
    state.used = 0
  end
  if state.used == 0 then
    state.at, state.epoch = now, ''
  end
  state.free = rule.limit - state.used
end

function fixed.fits_at(state, rule)
  return rule.ends or state.at + rule.window
end

function fixed.give_back(state, _, units)
  state.used = state.used - units
  return units
end

return fixed
