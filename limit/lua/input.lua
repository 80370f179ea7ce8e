-- Checks the keys and rules of FCALL callers, by the bounds that Go applies. Each
-- function returns the value, or nil and a message.
local check = require('shared.check')

local SHARDS, MAX_KEY_BYTES, DAY_MS = 32, 1024, 86400000
local MAX_WINDOW_MS, MAX_TIME_MS = 366 * DAY_MS, 2 ^ 42

local input = { MAX_LIMIT = 1e12, MAX_LIFE_MS = 10 * MAX_WINDOW_MS }

local KINDS = { ['token-bucket'] = 'b', ['fixed-window'] = 'f', ['sliding-window'] = 'w', ['sliding-log'] = 'l' }

local KEY_FORMS = {
  limit = { '^[^{}]*limit:{(%d+)}:[^:]+:(.*)$', 'limit:{SHARD}:RULE:KEY' },
  receipt = { '^[^{}]*limit%-id:{(%d+)}:[^:]+:[^:]+:(.*)$', 'limit-id:{SHARD}:RULE:ID:KEY' },
  counter = { '^[^{}]*counter:{(%d+)}:[^:]+:(.*)$', 'counter:{SHARD}:NAME:KEY' },
}

-- A wrong shard would silently give the caller a count of its own.
function input.key(kind, name)
  local shard, key = string.match(name or '', KEY_FORMS[kind][1])
  if not shard then
    return nil, 'a key must be the prefix and then ' .. KEY_FORMS[kind][2]
  end
  local _, problem = check.name('the key', key, MAX_KEY_BYTES)
  if problem then
    return nil, problem
  end
  local expected = tonumber(string.sub(redis.sha1hex(key), 1, 2), 16) % SHARDS
  if shard + 0 ~= expected or #shard > (expected < 10 and 1 or 2) then
    return nil, string.format('the shard of the key %s is %d, not %s', key, expected, shard)
  end
  return name
end

local function calendar_rule(limit, begins_text, ends_text, ban)
  local begins, problem = check.integer("the period's start", begins_text, 0, MAX_TIME_MS)
  if not begins then
    return nil, problem
  end
  local ends
  ends, problem = check.integer("the period's end", ends_text, begins + 1, begins + MAX_WINDOW_MS)
  if not ends then
    return nil, problem
  end
  return require('limit.rule')('f', limit, (ends - begins) * 1000, limit, ends * 1000, ban)
end

-- Reads the four arguments from args[at]: ALGORITHM LIMIT WINDOW_MS BURST, or
-- calendar LIMIT START_MS END_MS. The first may end in ",ban=MS".
function input.rule(args, at)
  local name, ban_text = string.match(args[at], '^(.*),ban=(.*)$')
  name = name or args[at]
  local ban_ms, ban_problem = check.integer('the ban', ban_text or '0', 0, MAX_WINDOW_MS)
  local limit, problem = check.integer('the limit', args[at + 1], 0, input.MAX_LIMIT)
  if not (limit and ban_ms) then
    return nil, problem or ban_problem
  elseif name == 'calendar' then
    return calendar_rule(limit, args[at + 2], args[at + 3], ban_ms * 1000)
  elseif not KINDS[name] then
    return nil, 'the algorithm must be token-bucket, fixed-window, sliding-window, sliding-log or calendar'
  end
  local window, window_problem = check.integer('the window', args[at + 2], 1, MAX_WINDOW_MS)
  local burst, burst_problem = check.integer('the burst', args[at + 3], 0, input.MAX_LIMIT)
  if not (window and burst) then
    return nil, window_problem or burst_problem
  elseif burst ~= 0 and burst ~= limit and name ~= 'token-bucket' then
    return nil, name .. ' has no burst; pass 0'
  elseif limit > 0 and burst * window / limit > input.MAX_LIFE_MS then
    return nil, 'the burst would take over 10 years to refill'
  end
  local capacity = limit > 0 and burst > 0 and burst or limit
  return require('limit.rule')(KINDS[name], limit, window * 1000, capacity, 0, ban_ms * 1000)
end

-- Returns at least the microseconds for which a take, its receipt or a ban can count.
function input.loan_needed(rule)
  return math.ceil(2 * rule.window * math.max(rule.capacity / math.max(rule.limit, 1), 1)) + rule.ban + 10 * 1000000
end

return input
