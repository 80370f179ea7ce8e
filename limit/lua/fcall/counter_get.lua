-- See fcall_counter.lua.
return function(keys, _, now)
  return require('limit.fcall_counter')('get', keys, now)
end
