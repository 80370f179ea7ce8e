-- Rules that differ can meet on one name and key: during a change, or by mistake.
-- Each carries the stored count over, and forgets it at its own pace. So that a
-- quick rule cannot wipe a slow one's quota, the count that it replaces is kept
-- as a displaced count until it expires. When its own rule returns, the stricter of the two holds.
local record = require('limit.record')

-- long_log.lua takes a text of record.CUT_AT bytes for one that it has cut short. With at most
-- this many displaced counts, beside the other extensions, no whole state has that length.
local MAX_DISPLACED = 4

-- A count without the rule's tag is its own too, if it expires just when the rule forgets it.
local function is_own(count, rule)
  local algorithm = rule.algorithm
  if count.kind ~= algorithm.kind then
    return false
  elseif count.expires % record.TAG_SPAN == rule.tag then
    return true
  end
  local is_within_limit = count.used > 0 and count.used <= rule.capacity
  return is_within_limit and algorithm.fits_at(rule, rule.capacity, count.used, count.at, count.extra) == count.expires
end

local function resume_if_stricter(state, count, now)
  -- A log has lost its entries, and counts them all from its last take.
  local own = { used = count.used, at = math.min(count.at, now), extra = count.extra }
  own.log, own.in_key, own.least_cost, own.earlier_least_cost = '', false, 1, 1
  record.advance(own, state.rule, now)
  if own.free < state.free then
    for field, value in pairs(own) do
      state[field] = value
    end
    state.generation, state.stale = '', state.stale or count.at > now
  end
end

local function expires_later(a, b)
  return a.expires > b.expires
end

-- Brings a state to now, from the stored count and those that were displaced before.
return function(state, stored, now)
  local rule, earlier, displaced = state.rule, state.displaced or {}, {}
  if not is_own(stored, rule) then
    if rule.algorithm.refills then
      state.used = math.min(state.used, rule.capacity) -- a lowered limit leaves no debt
    end
    if stored.expires > now and stored.used + stored.extra > 0 then
      displaced[1] = stored
    end
  end
  record.advance(state, rule, now)
  for _, count in ipairs(earlier) do
    if is_own(count, rule) then
      resume_if_stricter(state, count, now)
    else
      displaced[#displaced + 1] = count
    end
  end
  table.sort(displaced, expires_later)
  displaced[MAX_DISPLACED + 1] = nil
  state.displaced = displaced[1] and displaced or false
end
