-- Gives back a take that had an id.
--
-- Keys       see fcall_request.lua
-- Arguments  the units, or 'all'; then see fcall_request.lua
-- Reply      {ok, the most that a rule got back, 1 if it had been refunded before}, {over_refund}
return function(keys, args, now)
  local units, problem = require('limit.receipts').ALL, nil
  if args[1] ~= 'all' then
    units, problem = require('shared.check').integer('the units, unless they are all,', args[1], 0, 2 ^ 52)
  end
  if not units then
    return { 'invalid', problem }
  end
  local reply, failure = require('limit.fcall_request')('refund', units, keys, args, 2, now)
  if not reply then
    return failure
  end
  local given = 0
  for at = 3, #reply, 3 do
    given = math.max(given, reply[at])
  end
  return { 'ok', given, reply[1] == 'replayed' and 1 or 0 }
end
