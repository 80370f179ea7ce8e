-- What the functions in fcall/ share: checking ids as Go does, opening the
-- sale, and turning answers into {code, values...}.
local answers = require('sale.operations.answers')
local check = require('shared.check')
local finish = require('sale.model.finish')
local orders = require('sale.model.orders')
local shard = require('sale.model.shard')
local store = require('sale.model.store')

local MAX_NAME = 128

local STATES =
  { h = 'held', s = 'sold', c = 'cancelled', e = 'expired', d = 'refund_due', r = 'refunded', p = 'repaid' }

local direct = {}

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
  end
  -- See the field \tsale in docs/formats.md: the format, the durability, the number of shards.
  local works_without_go = string.find(identity, '^2,redis%-only,') or string.find(identity, '^2,write%-behind,1,')
  if not works_without_go then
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
  finish(status == answers.REPLAYED and 'replicate' or '')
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
