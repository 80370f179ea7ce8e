-- @key stock
-- @arg quantity integer
-- @refusal -1 sold_out
local left = redis.call('DECRBY', KEYS[1], ARGV[1])
return left < 0 and -1 or left
