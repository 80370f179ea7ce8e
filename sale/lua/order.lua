-- Entry: a batch of orders.
--
-- Arguments  identity, flags, choices, then buyer and id for each order, then each
--            distinct terms. Byte N of choices says which terms order N has.
-- Reply      for each order a refusal; or the stock left of each line, after
--            '=' and the record if it is a replay. Then see sale.finish.
local items = require('sale.items')
local place = require('sale.place')
local sale = require('sale.sale')
local store = require('sale.store')

local EQUALS = 61

return function(keys, args, now_us)
  local identity, flags, choices = args[1], args[2], args[3]
  local count = #choices
  local byte, want, get = string.byte, store.want, store.get

  sale.begin(keys[1], now_us)
  local offered = {}
  for i = 4 + 2 * count, #args do
    offered[#offered + 1] = items.terms(args[i])
  end
  for i = 1, count do
    want(args[2 + 2 * i])
  end
  local problem = sale.open(identity)
  if problem then
    return problem
  end

  -- Returning buyers and balances need a second read, which they share.
  local only = #offered == 1 and offered[1]
  for i = 1, count do
    local buyer, terms = args[2 + 2 * i], only or offered[byte(choices, i)]
    if get(buyer) then
      want(buyer .. '\t' .. args[3 + 2 * i])
      require('sale.orders').want_usage(buyer, terms)
    end
    if terms.amounts then
      require('sale.balances').want(buyer)
    end
  end

  local reply, size = {}, 0
  for i = 1, count do
    local terms = only or offered[byte(choices, i)]
    local answer = place(args[2 + 2 * i], args[3 + 2 * i], terms)
    if answer then
      size = size + 1
      reply[size] = answer
    end
    if not answer or byte(answer) == EQUALS then
      for line = 1, #terms do
        reply[size + line] = (terms[line].item or items.get(terms[line].sku)).available
      end
      size = size + #terms
    end
  end
  return sale.finish(reply, flags)
end
