-- Checks and encodes the terms of an FCALL caller, who has no Go to do that. It must give the
-- same bytes as terms.go, since equal text is how a replay is told from a conflict.
local check = require('shared.check')
local tally = require('sale.model.tally')

local MAX_NAME, MAX_BALANCE_NAME = 128, 64
local MAX_LINES, MAX_QUANTITY = 100, 1e9
local MAX_AMOUNTS, MAX_AMOUNT = 16, 1e12

local KINDS = { item = '\1', debit = 'd', credit = 'c' }
local RANKS = { ['\1'] = 1, d = 2, c = 3 }

-- Sorts keys by their kind, and then by their bytes. Lua's < follows the server's locale.
local function sort(keys)
  local spelled = {}
  for _, key in ipairs(keys) do
    spelled[key] = { RANKS[string.sub(key, 1, 1)], string.byte(key, 2, -1) }
  end
  table.sort(keys, function(one, other)
    local a, b, i = spelled[one], spelled[other], 1
    while a[i] and a[i] == b[i] do
      i = i + 1
    end
    return (a[i] or -1) < (b[i] or -1)
  end)
end

local function encode_terms(sorted)
  local lines, amounts = {}, {}
  for _, key in ipairs(sorted) do
    if string.byte(key) == 1 then
      lines[#lines + 1] = struct.pack('<sI5', key, sorted[key])
    else
      tally.add(amounts, key, sorted[key])
    end
  end
  return string.char(#lines) .. table.concat(lines) .. tally.encode(amounts)
end

-- Reads KIND NAME AMOUNT triples into the texts that Go makes of them, as terms and as
-- a tally; or returns nil and a message.
return require('shared.remember')(function(args, first, last)
  local sums, lines, amounts = {}, 0, 0
  for i = first, last, 3 do
    local kind = KINDS[args[i]]
    if not kind then
      return nil, 'terms are triples of item, debit or credit, a name and a number'
    end
    local is_line = args[i] == 'item'
    local name, bad_name =
      check.name(is_line and 'sku' or "the balance's name", args[i + 1], is_line and MAX_NAME or MAX_BALANCE_NAME)
    local amount, bad_amount =
      check.integer(is_line and 'the quantity' or 'the amount', args[i + 2], 1, is_line and MAX_QUANTITY or MAX_AMOUNT)
    lines, amounts = lines + (is_line and 1 or 0), amounts + (is_line and 0 or 1)
    if not name or not amount then
      return nil, bad_name or bad_amount
    elseif lines > MAX_LINES or amounts > MAX_AMOUNTS then
      return nil, string.format('the limits are %d lines, and %d debits and credits', MAX_LINES, MAX_AMOUNTS)
    end
    tally.add(sums, kind .. name, amount)
  end
  if #sums > 1 then
    sort(sums)
  end
  return { terms = encode_terms(sums), tally = tally.encode(sums) }
end)
