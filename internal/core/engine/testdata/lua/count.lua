-- Adds 1 to each key, and replies with the counts.
return function(keys)
  local counts = {}
  for i, key in ipairs(keys) do
    counts[i] = redis.call('INCR', key)
  end
  return counts
end
