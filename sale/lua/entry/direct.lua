-- What the functions in fcall/ share: checking input as Go does, opening the
-- sale, and turning answers into {code, values...}.
local answers = require('sale.operations.answers')
local check = require('shared.check')
local commit = require('sale.model.commit')
local orders = require('sale.model.orders')
local shard = require('sale.model.shard')
local store = require('sale.model.store')
local tally = require('sale.model.tally')

local MAX_NAME, MAX_BALANCE_NAME = 128, 64
local MAX_LINES, MAX_QUANTITY = 100, 1e9
local MAX_AMOUNTS, MAX_AMOUNT = 16, 1e12

local STATES =
  { h = 'held', s = 'sold', c = 'cancelled', e = 'expired', d = 'refund_due', r = 'refunded', p = 'repaid' }
local KINDS = { item = '\1', debit = 'd', credit = 'c' }
local RANKS = { ['\1'] = 1, d = 2, c = 3 }

local direct = {}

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
direct.triples = require('shared.remember')(function(args, first, last)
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

-- Checks that args starts with the named ids, and returns a reply if not.
function direct.begin(keys, args, now_us, ...)
  if #keys ~= 1 then
    return { 'invalid', "pass one key: the sale's" }
  end
  for i, what in ipairs({ ... }) do
    local _, problem = check.name(what, args[i], MAX_NAME)
    if problem then
      return { 'invalid', problem }
    end
  end
  shard.begin(keys[1], now_us)
  store.want(args[1])
end

-- Returns a reply unless the sale can be used without Go.
function direct.open()
  local identity = store.get('\tsale')
  if not identity then
    -- Only SQL could tell a sale that never was from one that awaits its rebuild.
    return { 'unavailable', 'Redis has no such sale; check the key, or wait for its rebuild' }
  elseif not string.find(identity, '^2,redis%-only,') and not string.find(identity, '^2,write%-behind,1,') then
    if string.find(identity, '^1,') or string.find(identity, '^2,upgrading,') then
      return { 'unavailable', 'the sale awaits its upgrade, which stockade serve or a Go program makes' }
    elseif not string.find(identity, '^2,') then
      return { 'unavailable', 'the sale is in a newer format; load the functions of that release' }
    end
    return { 'invalid', 'FCALL cannot wait for SQL or move stock between shards; use the HTTP API for this sale' }
  end
  local problem = shard.open(identity, '')
  if problem then
    return { 'unavailable', 'the sale is ' .. problem }
  end
end

-- Commits, and returns the reply for an operation's answer.
function direct.finish(status, value)
  -- The caller may send WAIT next, which covers a replay only if it writes.
  commit(status == answers.REPLAYED and 'replicate' or '')
  if status ~= answers.REFUSED then
    local state, _, created, hold = struct.unpack(orders.RECORD, value)
    return { 'ok', STATES[state], status == answers.REPLAYED and 1 or 0, hold > 0 and created + hold or 0 }
  end
  local code, name, remaining = string.match(value, '^([^\t]*)\t?([^\t]*)\t?([^\t]*)')
  if code == 'backlog_full' then
    return { 'unavailable', 'too many changes are waiting for the ledger' }
  elseif code == 'retry' then
    return { 'unavailable', 'overdue holds are being expired; try again at once' }
  elseif code == 'wrong_state' then
    return { code, STATES[name] }
  end
  return { code, (name ~= '' or remaining ~= '') and name or nil, tonumber(remaining) }
end

return direct
