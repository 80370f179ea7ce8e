-- Deletes expired fields from a hash, as Redis does with keys: by sampling. With
-- three looks for each field that is added, about a third at most are stale.
-- expires(field, value) gives a field's end in microseconds, or nil if it has none.
local FIRST_LOOKS = 12 -- if none of these is stale, the rest would find little

local function delete_stale(key, looks, now, expires)
  local sample, stale = redis.call('HRANDFIELD', key, looks, 'WITHVALUES'), {}
  for i = 1, #sample, 2 do
    local ends = expires(sample[i], sample[i + 1])
    if ends and ends + 0 <= now then
      stale[#stale + 1] = sample[i]
    end
  end
  return #stale > 0 and redis.call('HDEL', key, unpack(stale))
end

return function(key, added, now, expires)
  local looks = 3 * added
  if delete_stale(key, math.min(looks, FIRST_LOOKS), now, expires) and looks > FIRST_LOOKS then
    delete_stale(key, looks - FIRST_LOOKS, now, expires)
  end
end
