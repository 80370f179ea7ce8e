-- Makes a rule. Times are in microseconds; burst is for a token bucket, and ends
-- for a calendar period.
--
-- Its algorithm works on a state (see cells.lua), and has:
--   advance(state, rule, now)            brings it to now, and sets state.free
--   fits_at(state, rule, cost)           when a cost above state.free will fit
--   give_back(state, rule, units, mark)  undoes a take; returns the units that still counted
--   mark(state, rule)                    names the last take; state.at if missing
--   charge(state, rule, units, now)      does what a take needs besides adding to state.used
return function(name, limit, window, burst, ends)
  local algorithm
  if name == 'token-bucket' then
    algorithm = require('limit.algorithm.token_bucket')
  elseif name == 'fixed-window' then
    algorithm = require('limit.algorithm.fixed_window')
  elseif name == 'sliding-window' then
    algorithm = require('limit.algorithm.sliding_window')
  else
    algorithm = require('limit.algorithm.sliding_log')
  end
  return {
    algorithm = algorithm,
    limit = limit,
    window = window,
    capacity = limit > 0 and burst > 0 and burst or limit,
    ends = ends > 0 and ends,
  }
end
