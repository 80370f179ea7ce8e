-- Makes a rule from its algorithm's letter. Times are in microseconds; ends is 0
-- unless the rule is a calendar period.
--
-- An algorithm works on a state (see record.lua), and has:
--   kind, grows                          its letter as a byte; whether each take makes a state last longer
--   has_log                              whether its states have entries (see entries.lua)
--   advance(state, rule, now)            brings it to now, and sets state.free
--   fits_at(state, rule, cost)           when a cost above state.free will fit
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
