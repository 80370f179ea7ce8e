-- Changes to an order while it is held. Each answers with its record.
local answers = require('sale.operations.answers')
local details = require('sale.model.details')
local find_extras = require('sale.model.extras')
local holds = require('sale.model.holds')
local items = require('sale.model.items')
local orders = require('sale.model.orders')
local rules = require('sale.model.rules')
local shard = require('sale.model.shard')
local uses = require('sale.model.uses')

local REFUSED, DONE, REPLAYED = answers.REFUSED, answers.DONE, answers.REPLAYED

local amend = {}

local function unless_held(order)
  if not order then
    return 'unknown_order'
  elseif shard.backlog_full then
    return 'backlog_full'
  end
  orders.expire_if_due(order)
  return order.state ~= orders.HELD and 'wrong_state\t' .. order.state
end

-- The hold counts from the order's creation, and never gets shorter.
function amend.extend(order, hold)
  local refusal = unless_held(order)
  if refusal then
    return REFUSED, refusal
  end
  local deadline = details.created(order) + hold
  if deadline <= order.deadline then
    return REPLAYED, order.record
  elseif hold > shard.max_hold and shard.max_hold > 0 then
    return REFUSED, string.format('over_max_hold\t%d', shard.max_hold)
  end
  order.deadline = deadline
  holds.add(order.field, deadline)
  details.save(order, 'extended', orders.HELD)
  return DONE, order.record
end

local function by_field(lines)
  local quantities = {}
  for i = 2, #lines, 2 do
    quantities[lines[i - 1]] = lines[i]
  end
  return quantities
end

local function takes_more(lines, kept)
  for i = 2, #lines, 2 do
    if lines[i] > (kept[lines[i - 1]] or 0) then
      return true
    end
  end
  return false
end

-- Replaces the terms of an order that has the given revision.
function amend.replace(order, terms, revision)
  if order and order.details and order.details.amended_from == revision and order.terms == terms then
    orders.expire_if_due(order)
    return REPLAYED, order.record
  end
  local refusal = unless_held(order)
    or (order.revision ~= revision and string.format('stale_revision\t\t%d', order.revision))
  if refusal then
    return REFUSED, refusal
  end

  local stored = details.of(order)
  local kept = by_field(uses.demand(order.terms, stored.uses))
  local extras = find_extras(terms, { lines = by_field(order.terms), demand = kept })
  local purchase = { buyer = order.buyer, keys = stored.keys, returning = true, replaces = order, kept = kept }
  refusal = (takes_more(extras.demand, kept) and rules.closed(extras))
    or extras.unknown
    or extras.closed -- a unit that was only used may become a line, which takes no more
    or rules.refusal(order.buyer, terms, extras, purchase)
  if refusal then
    return REFUSED, refusal
  end

  orders.release(order)
  stored.charges = extras.charges and require('sale.model.limits').take(purchase, order.field, extras.charges) or ''
  stored.original = stored.original ~= '' and stored.original or order.terms.text
  stored.uses, stored.amended_from, stored.counted_at, order.terms = extras.uses, revision, shard.now, terms
  items.move(extras.demand, 1, 0)
  shard.holds = shard.holds + 1
  if terms.amounts then
    require('sale.model.balances').hold(order.buyer, terms.amounts)
  end
  details.save(order, 'amended', orders.HELD)
  return DONE, order.record
end

return amend
