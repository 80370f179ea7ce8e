-- An order with an id, a limit, a hold and a record, as one would write it by hand.
-- Keys: stock, bought, orders, holds. Arguments: buyer, id, quantity, limit, hold in ms.
-- Replies 1 for an order, 0 if sold out, 2 over the limit, 3 for a replay.
local buyer, quantity = ARGV[1], tonumber(ARGV[3])
local order = buyer .. ':' .. ARGV[2]
if redis.call('HEXISTS', KEYS[3], order) == 1 then
  return 3
end
if tonumber(redis.call('HGET', KEYS[2], buyer) or 0) + quantity > tonumber(ARGV[4]) then
  return 2
end
if tonumber(redis.call('GET', KEYS[1]) or 0) < quantity then
  return 0
end
local time = redis.call('TIME')
local deadline = string.format('%d', time[1] * 1000 + time[2] / 1000 + ARGV[5])
redis.call('DECRBY', KEYS[1], ARGV[3])
redis.call('HINCRBY', KEYS[2], buyer, ARGV[3])
redis.call('HSET', KEYS[3], order, 'held,' .. ARGV[3] .. ',' .. deadline)
redis.call('ZADD', KEYS[4], deadline, order)
return 1
