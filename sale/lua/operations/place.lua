-- Places an order. Options are '' or details with its meta, keys and own hold.
-- Go can work out a new order's record, so only a replay's is worth sending.
local answers = require('sale.operations.answers')
local holds = require('sale.model.holds')
local items = require('sale.model.items')
local orders = require('sale.model.orders')
local rules = require('sale.model.rules')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local REFUSED, DONE = answers.REFUSED, answers.DONE

return function(buyer, id, terms, options)
  local first = store.values[buyer]
  local field, returning = buyer, first or shard.has_retired
  if returning then
    local later = orders.field(buyer, id)
    local order, refusal = orders.find(buyer, id, later)
    if order then
      return require('sale.operations.replay')(order, terms, options)
    elseif refusal then
      return REFUSED, refusal
    end
    field = first and later or buyer
  end

  if terms.closed == nil then
    rules.inspect(terms)
  end
  local extras, hold, details, purchase = terms.extras, shard.hold, nil, nil
  if options ~= '' or (extras and (extras.keyed or extras.uses ~= '')) then
    details = require('sale.model.details').from_options(options)
    hold = details.asked_hold > 0 and details.asked_hold or hold
    if details.asked_hold > shard.max_hold and shard.max_hold > 0 then
      return REFUSED, string.format('over_max_hold\t%d', shard.max_hold)
    end
  end
  if extras and extras.charges and (returning or not extras.fits_newcomer) then
    purchase = { buyer = buyer, keys = details and details.keys or '', returning = returning }
  end
  local refusal = terms.closed or rules.refusal(buyer, terms, extras, purchase)
  if refusal then
    return REFUSED, refusal
  end

  local charges = purchase and require('sale.model.limits').take(purchase, field, extras.charges)
  local demand, text = extras and extras.demand or terms, terms.text
  local record = struct.pack(orders.RECORD, hold > 0 and orders.HELD or orders.SOLD, 1, shard.now, hold, id, #text, text)
  if details then
    details.uses, details.charges = extras and extras.uses or '', charges or ''
    record = record .. require('sale.model.details').encode(details)
  end
  store.put(field, record)
  if field ~= buyer and not shard.committed then
    require('sale.model.order_list').add(buyer, id)
  end

  if hold > 0 then
    items.move(demand, 1, 0)
    holds.add(field, shard.now + hold)
    shard.holds = shard.holds + 1
    shard.emit('held', buyer, record)
    if terms.amounts then
      require('sale.model.balances').hold(buyer, terms.amounts)
    end
  else
    items.move(demand, 0, 1)
    shard.emit('sold', buyer, record)
    if terms.amounts then
      require('sale.model.balances').settle(buyer, terms.amounts, -1, 1)
    end
  end
  return DONE, record
end
