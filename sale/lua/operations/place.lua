-- Places order number i of a batch, which has the arrays buyers and firsts (each buyer's
-- first order before this call, or false), fields where those are known, and the function ids.
-- Options are '' or details with the order's meta, keys and own hold.
--
-- The orders up to last have the same terms and options. In a crowd most are from
-- newcomers, whom the rules treat alike, so a run of those is decided at once.
--
-- Returns how many orders it decided, their status, and the last one's record or a refusal.
local answers = require('sale.operations.answers')
local holds = require('sale.model.holds')
local items = require('sale.model.items')
local orders = require('sale.model.orders')
local rules = require('sale.model.rules')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local REFUSED, DONE = answers.REFUSED, answers.DONE

-- Returns how many orders from i on are certainly their buyers' first.
local function count_newcomers(batch, i, last)
  local buyers, firsts, values, after = batch.buyers, batch.firsts, store.values, i + 1
  while after <= last and not firsts[after] and not values[buyers[after]] do
    after = after + 1
  end
  return after - i
end

-- Stores the orders of newcomers from i on, as far as the stock goes, and returns how many.
-- Their records are alike but for the id, which stands between head and tail.
local function store_newcomers(batch, i, last, demand, kind, head, tail)
  for line = 2, #demand, 2 do
    last = math.min(last, i - 1 + math.floor(shard.items[demand[line - 1]].available / demand[line]))
  end
  -- store.put, written out: this loop is most of a crowd's Lua.
  local buyers, firsts, ids, log = batch.buyers, batch.firsts, batch.ids(), shard.log
  local values, writes, size, after = store.values, store.writes, store.write_count, i
  repeat
    local buyer, record = buyers[after], head .. ids[after] .. tail
    values[buyer], writes[size + 1], writes[size + 2] = record, buyer, record
    size, after = size + 2, after + 1
    if log then
      shard.emit(kind, buyer, record)
    end
  until after > last or firsts[after] or values[buyers[after]]
  store.write_count, shard.changed = size, true
  return after - i
end

return function(batch, i, last, terms, options)
  local buyer = batch.buyers[i]
  local first = store.values[buyer]
  local field, returning = buyer, first or shard.has_retired
  if returning then
    local id = batch.ids()[i]
    local stored_in = batch.fields[i] or orders.field(buyer, id)
    local order, refusal = orders.find(buyer, id, stored_in)
    if order then
      return 1, require('sale.operations.replay')(order, terms, options)
    elseif refusal then
      return 1, REFUSED, refusal
    end
    field = first and stored_in or buyer
  end

  if terms.closed == nil then
    rules.inspect(terms)
  end
  local extras, hold, details, purchase = terms.extras, shard.hold, nil, nil
  if options ~= '' or (extras and (extras.keyed or extras.uses ~= '')) then
    details = require('sale.model.details').from_options(options)
    hold = details.asked_hold > 0 and details.asked_hold or hold
    if details.asked_hold > shard.max_hold and shard.max_hold > 0 then
      return 1, REFUSED, string.format('over_max_hold\t%d', shard.max_hold)
    end
  end
  if extras and extras.charges and (returning or not extras.fits_newcomer) then
    purchase = { buyer = buyer, keys = details and details.keys or '', returning = returning }
  end
  local alike = last > i and not returning and not purchase and not terms.amounts
  local refusal = terms.closed or rules.refusal(buyer, terms, extras, purchase)
  if refusal then
    return alike and count_newcomers(batch, i, last) or 1, REFUSED, refusal
  end

  local charges = purchase and require('sale.model.limits').take(purchase, field, extras.charges)
  local demand, text, held = extras and extras.demand or terms, terms.text, hold > 0
  local record =
    struct.pack(orders.RECORD, held and orders.HELD or orders.SOLD, 1, shard.now, hold, batch.ids()[i], #text, text)
  if details then
    details.uses, details.charges = extras and extras.uses or '', charges or ''
    record = record .. require('sale.model.details').encode(details)
  end

  local count, kind = 1, held and 'held' or 'sold'
  if alike then
    count = store_newcomers(batch, i, last, demand, kind, orders.around_id(record))
    field = table.concat(batch.buyers, '\n', i, i + count - 1)
  else
    store.put(field, record)
    shard.emit(kind, buyer, record)
    if field ~= buyer and not shard.committed then
      require('sale.model.order_list').add(buyer, batch.ids()[i])
    end
  end

  if held then
    items.move(demand, count, 0)
    holds.add(field, shard.now + hold)
    shard.holds = shard.holds + count
  else
    items.move(demand, 0, count)
  end
  if terms.amounts and held then
    require('sale.model.balances').hold(buyer, terms.amounts)
  elseif terms.amounts then
    require('sale.model.balances').settle(buyer, terms.amounts, -1, 1)
  end
  return count, DONE, record
end
