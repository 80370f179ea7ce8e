-- Places order number first of a batch, which has the arrays buyers, ids and
-- known (each buyer's first order before this call, or false).
--
-- Orders up to last have the same terms. In a flash sale they are mostly from
-- newcomers, whom the rules treat alike, so a run of those is decided at once.
--
-- Returns how many orders it decided, and their answer: nothing for new orders,
-- '=' and the record for a replay, or a refusal.
local holds = require('sale.holds')
local items = require('sale.items')
local rules = require('sale.rules')
local sale = require('sale.sale')
local store = require('sale.store')

return function(batch, first, last, terms)
  local buyers, known, values = batch.buyers, batch.known, store.values
  local buyer = buyers[first]
  local field, has_orders = buyer, known[first] or values[buyer]
  if has_orders then
    local orders = require('sale.orders')
    field = orders.field(buyer, batch.ids()[first])
    local order = orders.at(buyer, field)
    if order then
      return 1, orders.replay(order, terms)
    end
  end
  if has_orders or terms.amounts then
    last = first
  end

  if terms.closed == nil then
    terms.closed = rules.closed(terms)
  end
  local refusal = terms.closed or rules.refusal(terms, buyer, has_orders)
  local after = first + 1
  if refusal then
    while after <= last and not known[after] and not values[buyers[after]] do
      after = after + 1
    end
    return after - first, refusal
  end

  local held = sale.hold > 0
  batch.record = batch.record or string.format('%s1,%d,%d\t', held and 'h' or 's', sale.now, sale.hold)
  local record = batch.record .. terms.text .. '\t\t'
  if has_orders then
    require('sale.orders').count(buyer, field, terms, 1)
    store.put(field, record)
  else
    for i = 1, #terms do
      last = math.min(last, first - 1 + math.floor(terms[i].item.available / terms[i].quantity))
    end
    -- store.put, written out: this loop is most of a busy sale's Lua.
    local ids, writes, count = batch.ids(), store.writes, store.write_count
    after = first
    repeat
      local value = record .. ids[after]
      values[buyer], writes[count + 1], writes[count + 2] = value, buyer, value
      count, after = count + 2, after + 1
      buyer = buyers[after]
    until after > last or known[after] or values[buyer]
    store.write_count = count
    field = table.concat(buyers, '\n', first, after - 1)
  end

  sale.event_count = sale.event_count + after - first
  items.move(terms, 'available', held and 'held' or 'sold', after - first)
  if terms.amounts then
    require('sale.balances').settle(buyers[first], terms.amounts, -1, held and 0 or 1)
  end
  if held then
    holds.add(field, sale.now + sale.hold)
  end
  return after - first
end
