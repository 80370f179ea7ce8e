-- Makes a rule from its algorithm's letter. Times are in microseconds; ends is 0
-- unless the rule is a calendar period, and ban is 0 for none.
--
-- A count is three numbers, `used`, `at` and `extra`, to which each algorithm gives
-- a meaning. A state (see record.lua) holds them, and what few counts need besides.
--   advance(rule, now, used, at, extra, state)   returns the three as of now, and the units that are free
--   fits_at(rule, cost, used, at, extra, state)  when a cost above the free units will fit
--
-- An algorithm also has:
--   kind                                    its letter as a byte
--   grows                                   whether each take makes a count last longer
--   refills                                 whether units come back at a rate that the limit sets
--   has_log                                 whether its states have entries (see entries.lua)
--   give_back(state, rule, units, mark)     undoes a take (see receipt.lua); returns the units that still counted
--   charge(state, rule, units, now, cost)   does what takes of a cost need besides adding to state.used
--   step_back(state, rule, step)            moves its other times back with the clock; returns how far
local MAX_USED, MAX_LIFE_US = 2e12, 3660 * 86400 * 1000000
local TAG_PRIME, TAG_FACTOR = 1048573, 48271 -- the prime is just under record.TAG_SPAN

local function mix(tag, number)
  return (tag * TAG_FACTOR + number % TAG_PRIME) % TAG_PRIME
end

return function(kind, limit, window, capacity, ends, ban)
  local algorithm
  if kind == 'b' then
    algorithm = require('limit.algorithm.token_bucket')
  elseif kind == 'f' then
    algorithm = require('limit.algorithm.fixed_window')
  elseif kind == 'w' then
    algorithm = require('limit.algorithm.sliding_window')
  else
    algorithm = require('limit.algorithm.sliding_log')
  end
  local tag, max_used = mix(mix(algorithm.kind, window), ends), limit > 0 and MAX_USED or 0
  if algorithm.refills then
    tag = mix(mix(tag, limit), capacity)
    max_used = math.min(max_used, math.max(capacity, math.floor(MAX_LIFE_US / window * limit)))
  end
  return {
    algorithm = algorithm,
    limit = limit,
    window = window,
    capacity = capacity,
    ends = ends > 0 and ends,
    ban = ban,
    tag = tag, -- equal for rules that forget takes at the same pace
    max_used = max_used, -- how far charges can go past the limit
  }
end
