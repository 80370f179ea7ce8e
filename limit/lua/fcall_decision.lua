-- A take, a peek or a charge for an FCALL caller.
--
-- Keys       see fcall_request.lua
-- Arguments  the cost; then see fcall_request.lua
-- Reply      {ok, rate_limited or banned, remaining, retry_ms (-1 for never), reset_ms,
--            the number of the rule that refused or 0}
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
  local code = reply[1] == 0 and 'rate_limited' or 'ok'
  for at = 2, #reply, 3 do
    if reply[at] < 0 and reply[1] == 0 then
      code = 'banned'
    end
    remaining, reset = math.min(remaining, math.max(reply[at], 0)), math.max(reset, reply[at + 2])
    if retry >= 0 and (reply[at + 1] < 0 or reply[at + 1] > retry) then
      retry, refused_by = reply[at + 1], (at + 1) / 3
    end
  end
  local retry_ms = retry < 0 and -1 or math.ceil(retry / 1000)
  return { code, remaining, retry_ms, math.ceil(reset / 1000), refused_by }
end
