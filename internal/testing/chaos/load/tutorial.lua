-- What tutorials teach. Keys: stock, buyers. Argument: the buyer.
-- Replies 1 for an order, 0 if sold out, 2 for a second purchase.
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then
  return 2
end
if tonumber(redis.call('GET', KEYS[1]) or 0) < 1 then
  return 0
end
redis.call('DECR', KEYS[1])
redis.call('SADD', KEYS[2], ARGV[1])
return 1
