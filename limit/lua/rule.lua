-- Makes a rule from its algorithm's letter. Times are in microseconds; ends is 0
-- unless the rule is a calendar period.
--
-- A count is three numbers, `used`, `at` and `extra`, to which each algorithm gives
-- a meaning. A state (see record.lua) holds them; only a log needs more of it.
--   advance(rule, now, used, at, extra, state)   returns the three as of now, and the units that are free
--   fits_at(rule, cost, used, at, extra, state)  when a cost above the free units will fit
--
-- An algorithm also has:
--   kind, grows                          its letter as a byte; whether each take makes a count last longer
--   has_log                              whether its states have entries (see entries.lua)
--   give_back(state, rule, units, mark)  undoes a take; returns the units that still counted
--   mark(state, rule)                    names the last take; state.at if missing
--   charge(state, rule, units, now)      does what a take needs besides adding to state.used
return function(kind, limit, window, capacity, ends)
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
  return {
    algorithm = algorithm,
    limit = limit,
    window = window,
    capacity = capacity,
    ends = ends > 0 and ends,
  }
end
