-- Forgets what keys have taken.
--
-- Keys, arguments  see fcall_request.lua
-- Reply            {ok}
return function(keys, args, now)
  local _, failure = require('limit.fcall_request')('reset', 1, keys, args, 1, now)
  return failure or { 'ok' }
end
