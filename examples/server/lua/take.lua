-- Takes units from a stock. The refusal rolls the DECRBY back.
-- @key stock
-- @arg quantity integer
-- @refusal -1 sold_out
assert(tonumber(ARGV[1]) > 0, 'the quantity must be positive')
local left = redis.call('DECRBY', KEYS[1], ARGV[1])
return left < 0 and -1 or left
