-- used  the units taken in the window that began at the time `at`
--
-- A window begins with its first take, unless the rule is a calendar period,
-- which gives the time that it `ends`.
local fixed = { kind = 102 } -- "f"

function fixed.advance(rule, now, used, at)
  local ends = rule.ends
  if used == 0 or at < (ends or now + 1) - rule.window then
    return 0, now, 0, rule.limit
  end
  return used, at, 0, rule.limit - used
end

function fixed.fits_at(rule, _, _, at)
  return rule.ends or at + rule.window
end

function fixed.give_back(state, _, units)
  units = math.min(units, state.used)
  state.used = state.used - units
  return units
end

return fixed
