-- Deletes expired fields from a hash, as Redis does with keys: by sampling. With
-- three looks for each field that is added, about a third at most are stale.
-- expires(field, value) gives a field's end in microseconds, or nil if it has none.
return function(key, added, now, expires)
  local sample, stale = redis.call('HRANDFIELD', key, 3 * added, 'WITHVALUES'), {}
  for i = 1, #sample, 2 do
    local ends = expires(sample[i], sample[i + 1])
    if ends and ends + 0 <= now then
      stale[#stale + 1] = sample[i]
    end
  end
  if #stale > 0 then
    redis.call('HDEL', key, unpack(stale))
  end
end
