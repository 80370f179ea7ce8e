-- A cart with an id, a hold and a wallet, as one would write it by hand.
-- Keys: stock, wallets, orders, holds. Arguments: order, buyer, hold in ms, debit, then each line's SKU and quantity.
-- Replies 1 for an order, 0 if sold out, 2 if the wallet is short, 3 for a replay.
local stock, wallets, orders, holds = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local order, buyer, hold, debit = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local first_line = 5

if redis.call('HEXISTS', orders, order) == 1 then
  return 3
end
local skus = {}
for i = first_line, #ARGV, 2 do
  skus[#skus + 1] = ARGV[i]
end
local counts = {}
for i, available in ipairs(redis.call('HMGET', stock, unpack(skus))) do
  local left = (available or 0) - ARGV[first_line + 2 * i - 1]
  if left < 0 then
    return 0
  end
  counts[2 * i - 1], counts[2 * i] = skus[i], string.format('%d', left)
end
if debit ~= '0' then
  if tonumber(redis.call('HGET', wallets, buyer) or 0) < tonumber(debit) then
    return 2
  end
  redis.call('HINCRBY', wallets, buyer, '-' .. debit)
end
local time = redis.call('TIME')
redis.call('HSET', stock, unpack(counts))
-- The record is a letter for the state, then the debit and the lines.
redis.call('HSET', orders, order, 'h' .. table.concat(ARGV, ' ', first_line - 1))
redis.call('ZADD', holds, string.format('%d', time[1] * 1000 + time[2] / 1000 + hold), order)
return 1
