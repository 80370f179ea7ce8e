-- Entry: a batch of orders.
--
-- Arguments  identity, flags, buyers and ids as JSON arrays (which Redis reads
--            faster than as many arguments), lengths, then terms. The orders come
--            in stretches with the same terms, and each byte of lengths is one's length.
-- Reply      for each run of orders with the same answer: its length; the answer as
--            in place.lua, or '' for new orders; and unless that is a refusal, the
--            stock left of each line after the run. Then see sale.finish.
local items = require('sale.items')
local place = require('sale.place')
local sale = require('sale.sale')
local store = require('sale.store')

return function(keys, args, now_us)
  sale.begin(keys[1], now_us)
  for i = 6, #args do
    args[i] = items.terms(args[i])
  end
  local buyers, ids = cjson.decode(args[3]), nil
  local known = store.fetch(buyers)
  local problem = sale.open(args[1])
  if problem then
    return problem
  end
  local batch = {
    buyers = buyers,
    known = known,
    record = false,
    -- Refusals do not need them.
    ids = function()
      ids = ids or cjson.decode(args[4])
      return ids
    end,
  }

  -- Returning buyers and balances need a second read, which they share.
  local last = 0
  for stretch = 6, #args do
    local terms, first = args[stretch], last + 1
    last = last + string.byte(args[5], stretch - 5)
    for i = first, last do
      if known[i] then
        store.values[buyers[i]] = known[i]
        store.want(buyers[i] .. '\t' .. batch.ids()[i])
        require('sale.orders').want_usage(buyers[i], terms)
      end
    end
    for i = first, terms.amounts and last or 0 do
      require('sale.balances').want(buyers[i])
    end
  end

  local reply, size = { nil, nil, nil, nil, nil, nil, nil, nil, nil }, 0
  last = 0
  for stretch = 6, #args do
    local terms, first = args[stretch], last + 1
    last = last + string.byte(args[5], stretch - 5)
    while first <= last do
      local count, answer = place(batch, first, last, terms)
      reply[size + 1], reply[size + 2] = count, answer or ''
      first, size = first + count, size + 2
      if not answer or string.sub(answer, 1, 1) == '=' then
        for i = 1, #terms do
          reply[size + i] = (terms[i].item or items.get(terms[i].sku)).available
        end
        size = size + #terms
      end
    end
  end
  return sale.finish(reply, args[2])
end
