-- Confirms or cancels an order of shop_order.lua. A cancel gives back its units and money.
-- Keys: stock, wallets, orders, holds. Arguments: order, buyer, new state ('s' for sold, 'c' for cancelled).
-- Replies 1 if done, 0 for an order that is not held, 3 for a replay.
local stock, wallets, orders, holds = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local order, buyer, new_state = ARGV[1], ARGV[2], ARGV[3]

local record = redis.call('HGET', orders, order) or ''
local state, terms = string.sub(record, 1, 1), string.sub(record, 2)
if state ~= 'h' then
  return state == new_state and 3 or 0
end
if new_state == 'c' then
  local debit, lines = string.match(terms, '(%d+)(.*)')
  for sku, quantity in string.gmatch(lines, '(%S+) (%d+)') do
    redis.call('HINCRBY', stock, sku, quantity)
  end
  if debit ~= '0' then
    redis.call('HINCRBY', wallets, buyer, debit)
  end
end
redis.call('HSET', orders, order, new_state .. terms)
redis.call('ZREM', holds, order)
return 1
