-- Adds to a counter.
--
-- Key, reply  see fcall_counter.lua
-- Arguments   DELTA [TTL_MS [MIN [MAX [ID]]]]; '' leaves one out
local check, int64 = require('shared.check'), require('limit.int64')

local ID_LIFE_US = 24 * 3600 * 1000000

local function given(text)
  return text ~= '' and text or nil
end

local read_terms = require('shared.remember')(function(args)
  local min, max = given(args[3]) or int64.MIN, given(args[4]) or int64.MAX
  local min_high, min_low = int64.parse(min)
  local max_high, max_low = int64.parse(max)
  local ttl_ms, problem = check.integer('the TTL', given(args[2]) or '0', 0, require('limit.input').MAX_LIFE_MS)
  local terms = require('limit.counters').terms(args[1] or '', min, max, (ttl_ms or 0) * 1000, ID_LIFE_US)
  if not (terms and min_high and max_high) then
    return nil, 'the delta and the bounds must be whole numbers of 64 bits'
  elseif int64.less(max_high, max_low, min_high, min_low) then
    return nil, 'the minimum is above the maximum'
  end
  return ttl_ms and terms, problem
end)

return function(keys, args, now)
  local id, terms, problem = given(args[5]), read_terms(args, 1, math.min(#args, 4))
  if #args > 5 then
    problem = 'there are more than five arguments'
  elseif id and not problem then
    problem = select(2, check.name('the id', id, 200))
  end
  if problem then
    return { 'invalid', problem }
  end
  return require('limit.fcall_counter')('add', keys, now, terms, id or '')
end
