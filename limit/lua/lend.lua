-- Lends cells to the hub (see hub_store.lua), or lengthens their loans. The key then
-- holds "1gSINCE_US UNTIL_US TEXT", and no call decides on it here.
--
-- Keys       the cells
-- Arguments  for each, the microseconds that the loan must last
-- Reply      each key's new value

-- The key outlives the loan, as the hub's clock may be behind this one.
local CLOCK_MARGIN_MS = 5000

return function(keys, args, now)
  local loans = {}
  for i, key in ipairs(keys) do
    local text = redis.call('MGET', key)[1] or ''
    local since, ends, text_from = string.match(text, '^1g(%d+) (%d+) ()')
    if since then
      text = string.sub(text, text_from)
    else
      since, ends = now, now + math.max(redis.call('PTTL', key), 0) * 1000
    end
    ends = math.max(ends + 0, now + args[i])
    loans[i] = string.format('1g%d %d ', since, ends) .. text
    redis.call('SET', key, loans[i], 'PX', string.format('%d', (ends - now) / 1000 + CLOCK_MARGIN_MS))
  end
  return loans
end
