-- What a buyer has used of the limits that count by buyer.
--
-- \tu:BUYER  the entry at which it was last recounted; that of its last change; counters
--
-- Counters can always be worked out from the buyer's orders. So a buyer whose only
-- counted order is the first has none stored, and SQL keeps none. Where orders may
-- be missing from them, they are recounted when a limit first needs them.
local archive = require('sale.model.archive')
local coverage = require('sale.model.coverage')
local details = require('sale.model.details')
local orders = require('sale.model.orders')
local period_of = require('sale.model.calendar')
local shard = require('sale.model.shard')
local store = require('sale.model.store')
local tally = require('sale.model.tally')

-- name; the limit's since, as a counter of an earlier limit is void; period; units
local HEAD, COUNTER = '<I6I6', '<sI6I4i7'

local usage = {}

-- Returns the lines that an order counts towards limits.
function usage.counted_lines(order)
  local lines = {}
  if order.state == orders.HELD or order.state == orders.SOLD or order.state == orders.REFUNDED then
    local terms, refunded = order.terms, tally.decode(order.details and order.details.refunded)
    for i = 2, #terms, 2 do
      lines[i - 1], lines[i] = terms[i - 1], terms[i] - (refunded['r' .. string.sub(terms[i - 1], 2)] or 0)
    end
  end
  return lines
end

function usage.counted_at(order)
  return order.details and order.details.counted_at > 0 and order.details.counted_at or details.created(order)
end

-- Returns what the counters hold for a limit in a period. Only the latest period is kept.
function usage.used(counters, limit, period)
  local counter = counters[limit.counter]
  return counter and counter.since == limit.since and counter.period >= period and counter.units or 0
end

-- Adds charges from a time, times a sign, and returns whether any counts by buyer.
local function add(counters, charges, time, sign)
  local any = false
  for _, charge in ipairs(charges) do
    local limit = charge.limit
    if not limit.by then
      local counter, period = counters[limit.counter], period_of(limit, time)
      if not counter or counter.since ~= limit.since or counter.period < period then
        counter = { since = limit.since, period = period, units = 0 }
        counters[limit.counter] = counter
      end
      local clock_stepped_back = time == shard.now and sign > 0
      if counter.period == period or clock_stepped_back then
        counter.units = counter.units + sign * charge.units
      end
      any = true
    end
  end
  return any
end

local function add_order(counters, order)
  return add(counters, coverage.charges(usage.counted_lines(order)), usage.counted_at(order), 1)
end

local function load(buyer)
  local account, record = { recounted = 0, changed = 0, counters = {} }, store.get('\tu:' .. buyer)
  if not record then
    local first = orders.at(buyer, buyer)
    account.implied = first and add_order(account.counters, first)
    return account
  end
  local at
  account.recounted, account.changed, at = struct.unpack(HEAD, record)
  while at <= #record do
    local name, since, period, units
    name, since, period, units, at = struct.unpack(COUNTER, record, at)
    account.counters[name] = { since = since, period = period, units = units }
  end
  return account
end

local function save(buyer, account)
  local parts = { struct.pack(HEAD, account.recounted, account.changed) }
  for name, counter in pairs(account.counters) do
    if counter.units ~= 0 then
      parts[#parts + 1] = struct.pack(COUNTER, name, counter.since, counter.period, counter.units)
    end
  end
  store.put('\tu:' .. buyer, table.concat(parts))
end

-- Adds an order's charges from a time to its buyer's counters, or takes them off.
-- Call it before the order's record changes.
function usage.add(buyer, field, charges, time, sign)
  local record_is_the_count = field == buyer and not store.get('\tu:' .. buyer)
  if #charges > 0 and not record_is_the_count then
    local account = load(buyer)
    if add(account.counters, charges, time, sign) then
      account.changed = shard.seq + 1
      save(buyer, account)
    end
  end
end

-- Stores the counters that the buyer's first order implies, before that leaves Redis.
function usage.outlive_first(buyer)
  local account = load(buyer)
  if account.implied then
    save(buyer, account)
  end
end

-- Returns all of a buyer's orders, or nil and a refusal that asks Go for them.
local function history(buyer, account)
  local all = { orders.at(buyer, buyer) or nil }
  if not shard.committed then
    for _, field in ipairs(require('sale.model.order_list').fields(buyer)) do
      all[#all + 1] = orders.at(buyer, field)
    end
    return all
  end
  local name = '\tu:' .. buyer
  local fetched = archive.fetched(name)
  if not fetched or archive.state().fetched_at < account.changed then
    return nil, 'fetch\t' .. name
  end
  for _, record in ipairs(cmsgpack.unpack(fetched)) do
    local field = orders.field(buyer, (select(5, struct.unpack(orders.RECORD, record))))
    if field ~= buyer then
      all[#all + 1] = orders.at(buyer, field) or orders.decode(buyer, field, record)
    end
  end
  return all
end

-- Whether some of the buyer's orders may be missing from a limit's counter.
local function incomplete(buyer, account, limit)
  local predated = limit.predated and account.recounted < limit.since
  local left_in_sql = shard.has_retired and account.recounted == 0 and limit.since < archive.state().rebuilt_before
  if not predated and not left_in_sql then
    return false
  end
  return (predated and store.get(buyer)) or (shard.has_retired and archive.has(buyer)) or false
end

-- Returns counters that are complete for these charges, or nil and a refusal.
function usage.counters(buyer, charges)
  local account = load(buyer)
  for _, charge in ipairs(charges) do
    if not charge.limit.by and incomplete(buyer, account, charge.limit) then
      local all, refusal = history(buyer, account)
      if not all then
        return nil, refusal
      end
      account.counters, account.recounted = {}, shard.seq
      for _, order in ipairs(all) do
        add_order(account.counters, order)
      end
      save(buyer, account)
    end
  end
  return account.counters
end

return usage
