-- Lends values to the hub (see hub_store.lua), or lengthens their loans. The key then
-- holds the loan (see loan.lua), and no call decides on it here.
--
-- Keys       the values
-- Arguments  for each, the microseconds that the loan must last
-- Reply      each key's new value
local loan, digits = require('limit.loan'), require('limit.digits')

-- The key outlives the loan, as the hub's clock may be behind this one.
local CLOCK_MARGIN_MS = 5000

return function(keys, args, now)
  local loans, written = redis.call('MGET', unpack(keys)), {}
  for i, key in ipairs(keys) do
    local text = written[key] or loans[i] or ''
    local since, ends = loan.times(text)
    if since then
      text = loan.text(text)
    else
      since, ends = now, text == '' and now or now + redis.call('PTTL', key) * 1000
    end
    ends = math.max(ends, now + args[i])
    loans[i] = loan.write(since, ends, text)
    written[key] = loans[i]
    redis.call('PSETEX', key, digits(math.ceil((ends - now) / 1000) + CLOCK_MARGIN_MS), loans[i])
  end
  return loans
end
