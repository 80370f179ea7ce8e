-- See fcall_decision.lua.
return function(keys, args, now)
  return require('limit.fcall_decision')('charge', keys, args, now)
end
