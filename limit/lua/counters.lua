-- Counters. Each is a hash: the field "value" is "1 VALUE ENDS_US GENERATION"
-- (0 if it has no end), and "GENERATION:ID" is "EXPIRES_US,DELTA,VALUE" for each
-- add with an id.
--
-- Operations return a code, the value, and the microseconds until the counter
-- ends (0 if never). Nothing is written until flush.
local int64, digits = require('limit.int64'), require('limit.digits')

local counters = {}

local opened, in_order = {}, {}

local numbers = setmetatable({}, {
  __index = function(known, text)
    known[text] = int64.parse(text)
    return rawget(known, text)
  end,
})

local function clear(counter)
  counter.value, counter.text, counter.ends, counter.ids = numbers['0'], '0', 0, nil
  counter.cleared, counter.changed, counter.exists = counter.stored, false, false
  counter.generation = counter.generation and digits[counter.generation + 1] or '0'
end

local function open(key, now)
  local counter = opened[key]
  if counter then
    return counter
  end
  -- One key of the wrong type must not fail its neighbours in the batch.
  local stored = redis.pcall('HGET', key, 'value')
  counter = { key = key, stored = stored, exists = true }
  opened[key], in_order[#in_order + 1] = counter, counter
  if not stored then
    clear(counter)
    return counter
  end
  local text, ends, generation = string.match(type(stored) == 'string' and stored or '', '^1 (%S+) (%d+) (%d+)$')
  counter.value, counter.text = text and numbers[text], text
  counter.ends, counter.generation = ends and ends + 0, generation
  if counter.value and counter.ends > 0 and counter.ends <= now then
    clear(counter)
  end
  return counter
end

local function answer(code, counter, now, text)
  return code, text or counter.text, counter.ends > 0 and counter.ends - now or 0
end

local function earlier_add(counter, id, now)
  local record = counter.ids and counter.ids[id]
  if not record and counter.stored then
    record = redis.call('HGET', counter.key, counter.generation .. ':' .. id)
  end
  local expires, delta, value = string.match(record or '', '^(%d+),(.+),(.+)$')
  if expires and expires + 0 > now then
    return delta, value
  end
end

function counters.get(key, now)
  local counter = open(key, now)
  if not counter.value then
    return 'unreadable', '0', 0
  end
  return answer('ok', counter, now)
end

function counters.reset(key, now)
  local code, value, life = counters.get(key, now)
  if code == 'ok' then
    clear(opened[key])
  end
  return code, value, life
end

-- terms has min and max, and ttl and id_life in microseconds. delta is decimal
-- text; id is '' for none. A bound stops only moves towards it, so a counter that
-- is beyond a changed bound can come back.
function counters.add(key, now, terms, delta, id)
  local counter = open(key, now)
  if not counter.value then
    return 'unreadable', '0', 0
  end
  if id ~= '' then
    local earlier_delta, earlier_value = earlier_add(counter, id, now)
    if earlier_delta == delta then
      counter.changed = true -- WAIT covers only a real write
      return answer('replayed', counter, now, earlier_value)
    elseif earlier_delta then
      return answer('id_conflict', counter, now)
    end
  end

  local sum = int64.add(counter.value, numbers[delta])
  local less = int64.less
  if less(sum, terms.min) and less(sum, counter.value) or less(terms.max, sum) and less(counter.value, sum) then
    return answer('out_of_bounds', counter, now)
  end
  if not counter.exists and terms.ttl > 0 then
    counter.ends = now + terms.ttl
  end
  counter.value, counter.text, counter.changed, counter.exists = sum, int64.format(sum), true, true
  if id ~= '' then
    counter.ids = counter.ids or {}
    counter.ids[id] = digits[now + terms.id_life] .. ',' .. delta .. ',' .. counter.text
  end
  return answer('ok', counter, now)
end

local function write(counter, now)
  local key = counter.key
  local fields = { 'value', '1 ' .. counter.text .. ' ' .. digits[counter.ends] .. ' ' .. counter.generation }
  if counter.cleared then
    -- Deleting and making it again would fail halfway on a migrating slot, so the
    -- old ids are told apart by their generation, and swept.
    redis.call('PERSIST', key)
  end
  for id, record in pairs(counter.ids or {}) do
    fields[#fields + 1] = counter.generation .. ':' .. id
    fields[#fields + 1] = record
  end
  redis.call('HSET', key, unpack(fields))
  if counter.ends > 0 and (counter.cleared or not counter.stored) then
    redis.call('PEXPIRE', key, digits[math.ceil((counter.ends - now) / 1000)])
  end
  if counter.ids and counter.stored then
    require('limit.sweep')(key, #fields / 2 - 1, now, function(record)
      return string.match(record, '^(%d+),')
    end)
  end
end

function counters.flush(now)
  for _, counter in ipairs(in_order) do
    if counter.changed then
      write(counter, now)
    end
  end
  for _, counter in ipairs(in_order) do
    if counter.cleared and not counter.changed then
      redis.call('UNLINK', counter.key)
    end
  end
end

return counters
