-- Whether an order fits. A refusal is its code and, each after a tab, any details: for most
-- a name and a number, which become RefusalError.Name and Remaining in sale/refusal.go.
-- Two codes are not for the user: 'retry' has Go send the request again, and 'fetch'
-- has it bring something from SQL first.
local items = require('sale.model.items')
local shard = require('sale.model.shard')

local rules = { inspect = false, closed = false, refusal = false }

-- Returns why nobody can order with these extras now, or false.
function rules.closed(extras)
  return (extras and extras.unknown)
    or shard.closed
    or (extras and extras.closed)
    or (shard.paused and 'paused')
    or (shard.backlog_full and 'backlog_full')
    or false
end

-- Sets what is the same for every new order on these terms: closed, and extras unless they are plain.
function rules.inspect(terms)
  local plain = items.are_plain(terms) and not shard.limited
  terms.extras = not plain and require('sale.model.extras')(terms)
  terms.closed = rules.closed(terms.extras)
end

-- Returns 'sold_out' with the SKU, what is left, needed and kept of each item that
-- is short; and whether overdue holds might cover them all. The units in kept, by
-- field, are those of a hold that these lines would replace.
local function sold_out(lines, short, kept)
  local loaded, refusal, holds_may_help = shard.items, false, true
  for i = 2, #lines, 2 do
    local field, quantity = lines[i - 1], lines[i]
    local available = (short and short[field]) and 0 or loaded[field].available
    if quantity > available then
      local own = kept and kept[field] or 0
      local item, left = loaded[field], math.max(available, 0) + own
      if quantity > left then
        local sku = string.sub(field, 2)
        refusal = string.format('%s\t%s\t%d\t%d\t%d', refusal or 'sold_out', sku, left, quantity - own, own)
        holds_may_help = holds_may_help and item.available + item.held >= quantity
      end
    end
  end
  return refusal, holds_may_help
end

local function lacking(buyer, terms, extras, purchase)
  local refusal = purchase
    and extras
    and extras.charges
    and require('sale.model.limits').refusal(purchase, extras.charges)
  if refusal then
    return refusal, purchase.returning or extras.keyed
  end
  local holds_may_help
  refusal, holds_may_help =
    sold_out(extras and extras.demand or terms, extras and extras.short, purchase and purchase.kept)
  if refusal or not terms.amounts then
    return refusal, holds_may_help
  end
  local kept_amounts = purchase and purchase.replaces and purchase.replaces.terms.amounts
  return require('sale.model.balances').refusal(buyer, terms.amounts, kept_amounts), shard.held_debits > 0
end

-- Checks limits, stock and balances, in that order. A purchase, as in limits.lua, may be
-- left out if no limit needs checking. Nobody is refused for what overdue holds keep:
-- they are swept a step at a time, with the answer 'retry' between steps.
--
-- Late payments come here too, so a rule that is only for new terms belongs in rules.inspect
-- and in amend.replace.
function rules.refusal(buyer, terms, extras, purchase)
  local refusal = lacking(buyer, terms, extras, purchase)
  if not refusal or not shard.has_overdue_holds() then
    return refusal
  end
  require('sale.model.sweep')()
  local holds_may_help
  refusal, holds_may_help = lacking(buyer, terms, extras, purchase)
  return (refusal and holds_may_help and shard.has_overdue_holds()) and 'retry' or refusal
end

return rules
