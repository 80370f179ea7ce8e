-- Refunds part or all of a sold order, and answers with its record.
--
-- A request is: whether to restock; whether it is for all that remains; a tally.
-- \tf:BUYER \t ID \t REFUND ID  the receipt: the request, and a tally of what it gave back
local answers = require('sale.operations.answers')
local balances = require('sale.model.balances')
local details = require('sale.model.details')
local items = require('sale.model.items')
local orders = require('sale.model.orders')
local receipts = require('sale.model.receipts')
local shard = require('sale.model.shard')
local tally = require('sale.model.tally')

local REFUSED = answers.REFUSED

local function is_line(key)
  return string.byte(key) == 1
end

-- Returns a tally of what the order's refunds have not given back yet.
local function remainder(terms, refunded)
  local rest = {}
  local function add(key, bought)
    if bought > (refunded[key] or 0) then
      tally.add(rest, key, bought - (refunded[key] or 0))
    end
  end
  for i = 2, #terms, 2 do
    add(terms[i - 1], terms[i])
  end
  for _, key in ipairs(terms.amounts or {}) do
    add(key, terms.amounts[key])
  end
  return rest
end

-- Returns the tally to give back and whether it completes the order, or nil and a refusal.
-- The last unit completes an order that has lines, and takes the remaining amounts with it.
local function plan(rest, asked, all)
  for _, key in ipairs(asked) do
    if asked[key] > (rest[key] or 0) then
      return nil, string.format('over_refund\t%s\t%d', string.sub(key, 2), rest[key] or 0)
    end
  end
  if #rest == 0 then
    return nil, 'over_refund\t\t0'
  end
  for _, key in ipairs(rest) do
    local keeps_it_open = is_line(key) or not is_line(rest[1])
    if not all and keeps_it_open and rest[key] > (asked[key] or 0) then
      return asked, false
    end
  end
  return rest, true
end

local function lines_and_amounts(given)
  local lines, amounts = {}, {}
  for _, key in ipairs(given) do
    if is_line(key) then
      lines[#lines + 1] = key
      lines[#lines + 1] = given[key]
    else
      tally.add(amounts, key, given[key])
    end
  end
  return lines, amounts
end

local function restock(order, lines, refunded)
  items.move(require('sale.model.uses').demand(lines, details.of(order).uses), 0, -1)
  if shard.limited then
    require('sale.model.limits').give_back(order, lines)
  end
  for i = 2, #lines, 2 do
    tally.add(refunded, 'r' .. string.sub(lines[i - 1], 2), lines[i])
  end
end

return function(order, id, refund_id, request)
  if not order then
    return REFUSED, 'unknown_order'
  end
  local field = '\tf:' .. order.buyer .. '\t' .. id .. '\t' .. refund_id
  local earlier, refusal = receipts.find(field)
  if earlier and struct.unpack('<I2c0', earlier) == request then
    return answers.REPLAYED, order.record
  elseif earlier or refusal then
    return REFUSED, refusal or 'id_conflict'
  elseif order.state ~= orders.SOLD and order.state ~= orders.REFUNDED then
    local overdue = order.state == orders.HELD and order.deadline <= shard.now
    return REFUSED, 'wrong_state\t' .. (overdue and orders.EXPIRED or order.state)
  end

  local restocks, all, asked_at = struct.unpack('BB', request)
  local refunded = tally.decode(details.of(order).refunded)
  local given, outcome = plan(remainder(order.terms, refunded), tally.decode(request, asked_at), all == 1)
  if not given then
    return REFUSED, outcome
  end
  local lines, amounts = lines_and_amounts(given)
  refusal = (shard.backlog_full and 'backlog_full')
    or (#amounts > 0 and balances.out_of_bounds(order.buyer, amounts, 1, -1))
  if refusal then
    return REFUSED, refusal
  end

  for _, key in ipairs(given) do
    tally.add(refunded, key, given[key])
  end
  if restocks == 1 then
    restock(order, lines, refunded)
  end
  balances.settle(order.buyer, amounts, 1, -1)
  receipts.keep(field, struct.pack('<I2c0c0', #request, request, tally.encode(given)))
  order.details.refunded = tally.encode(refunded)
  details.save(order, 'refunded', outcome and orders.REFUNDED or orders.SOLD)
  return answers.DONE, order.record
end
