-- A take, a peek or a charge for an FCALL caller.
--
-- Keys       see fcall_request.lua
-- Arguments  the cost; then see fcall_request.lua
-- Reply      {ok, rate_limited or banned, remaining, retry_ms (-1 for never), reset_ms,
--            the number of the rule that refused or 0}
--
-- An FCALL caller has no Go, so this sums up the rules as summarise in decision.go does.
return function(operation, keys, args, now)
  local cost, problem = require('shared.check').integer('the cost', args[1], 1, 2 ^ 52)
  if not cost then
    return { 'invalid', problem }
  end
  local reply, failure = require('limit.fcall_request')(operation, cost, keys, args, 2, now)
  if not reply then
    return failure
  end
  local remaining, retry, reset, refused_by = math.huge, 0, 0, 0
  local is_refused = reply[1] == 0
  local code = is_refused and 'rate_limited' or 'ok'
  for rule = 1, (#reply - 1) / 3 do
    local left, rule_retry, rule_reset = reply[3 * rule - 1], reply[3 * rule], reply[3 * rule + 1]
    if is_refused and left < 0 then
      code = 'banned'
    end
    remaining, reset = math.min(remaining, math.max(left, 0)), math.max(reset, rule_reset)
    local waits_longest = retry >= 0 and (rule_retry < 0 or rule_retry > retry)
    if waits_longest then
      retry, refused_by = rule_retry, rule
    end
  end
  local retry_ms = retry < 0 and -1 or math.ceil(retry / 1000)
  return { code, remaining, retry_ms, math.ceil(reset / 1000), refused_by }
end
