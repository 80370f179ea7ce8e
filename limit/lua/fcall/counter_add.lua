-- Adds to a counter.
--
-- Key, reply  see fcall_counter.lua
-- Arguments   DELTA [TTL_MS [MIN [MAX [ID]]]]; '' leaves one out
local check, int64 = require('shared.check'), require('limit.int64')

local ID_LIFE_US = 24 * 3600 * 1000000

local function given(text)
  return text ~= '' and text or nil
end

return function(keys, args, now)
  local min, max, id = given(args[3]), given(args[4]), given(args[5])
  local delta = int64.parse(args[1] or '')
  local low, high = not min and int64.MIN or int64.parse(min), not max and int64.MAX or int64.parse(max)
  local ttl_ms, problem = check.integer('the TTL', given(args[2]) or '0', 0, require('limit.input').MAX_LIFE_MS)
  if not (delta and low and high) then
    problem = 'the delta and the bounds must be whole numbers of 64 bits'
  elseif int64.less(high, low) then
    problem = 'the minimum is above the maximum'
  elseif #args > 5 then
    problem = 'there are more than five arguments'
  elseif id and not problem then
    problem = select(2, check.name('the id', id, 200))
  end
  if problem then
    return { 'invalid', problem }
  end
  local terms = { min = low, max = high, ttl = ttl_ms * 1000, id_life = ID_LIFE_US }
  return require('limit.fcall_counter')('add', keys, now, terms, id and int64.format(delta) or args[1], id or '')
end
