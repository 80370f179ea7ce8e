-- Counters. Each is a hash. Its field "value" is "1" and four big-endian numbers:
-- the value's two parts (see int64.lua), when it ends or 0, and its generation.
-- One that ends also has the field "ttl": "1t" and its whole life in microseconds.
-- Each add with an id has the field "GENERATION:ID", with "EXPIRES_US,DELTA,VALUE".
--
-- Operations return a code, the value's two parts, and the microseconds until the
-- counter ends (0 if never). Nothing is written until flush.
local int64, binary = require('limit.int64'), require('limit.binary')
local BASE, call, try_call = int64.BASE, redis.call, redis.pcall
local pack, unpack_text = binary.pack, binary.unpack

local FORMAT, SIZE, VERSION = '>BI5I4I7I4', 21, 49
local HIGH_BIAS = 1e10 -- keeps the stored part positive

local counters = {}

local opened, count -- by key, and how many
local pool = {} -- the same in order; a Function reuses these tables

function counters.begin()
  opened, count = {}, 0
end

-- Deleting a key and making it again would fail halfway on a migrating slot, so
-- the old ids are told apart by their generation, and swept.
local function clear(counter)
  counter.high, counter.low, counter.ends, counter.generation = 0, 0, 0, (counter.generation + 1) % 2 ^ 32
  counter.status, counter.ids, counter.cleared = 'absent', false, counter.stored
end

-- Has room for all fields at once, as a table that grows is rehashed.
local function new_counter()
  return { key = '', stored = '', status = '', high = 0, low = 0, ends = 0, generation = 0, ttl = 0, ids = false }
end

-- Returns nil if the key holds something else.
local function open(key, now)
  local counter = opened[key]
  if counter then
    return counter
  end
  -- One key of the wrong type must not fail its neighbours in the batch.
  local text = try_call('HGET', key, 'value')
  local version, high, low, ends, generation = not text and VERSION, HIGH_BIAS, 0, 0, 0
  if text and #text == SIZE then
    version, high, low, ends, generation = unpack_text(FORMAT, text)
  end
  if version ~= VERSION then
    return nil
  end
  count = count + 1
  counter = pool[count] or new_counter()
  pool[count], opened[key] = counter, counter
  counter.key, counter.stored, counter.status = key, text, text and 'unchanged' or 'absent'
  counter.high, counter.low, counter.ends, counter.generation = high - HIGH_BIAS, low, ends, generation
  counter.ttl, counter.ids, counter.cleared = false, false, false
  if ends > 0 and ends <= now then
    clear(counter)
  end
  return counter
end

local function answer(code, counter, now)
  if not counter then
    return 'unreadable', 0, 0, 0
  end
  return code, counter.high, counter.low, counter.ends > 0 and counter.ends - now or 0
end

local function id_field(counter, id)
  return string.format('%d:', counter.generation) .. id
end

local function earlier_add(counter, id, now)
  local field = id_field(counter, id)
  local record = counter.ids and counter.ids[field] or counter.stored and call('HGET', counter.key, field)
  local expires, delta, value = string.match(record or '', '^(%d+),(.+),(.+)$')
  if expires and expires + 0 > now then
    return delta, value
  end
end

-- More time left than the counter's whole life means that the clock has stepped back.
local function follow_clock(counter, now)
  if counter.status == 'unchanged' then
    local ttl = string.match(call('HGET', counter.key, 'ttl') or '', '^1t(%d+)$')
    if ttl and counter.ends > now + ttl then
      counter.ends, counter.ttl, counter.status = now + ttl, ttl + 0, 'changed'
    end
  end
end

function counters.get(key, now)
  local counter = open(key, now)
  if counter and counter.ends > 0 then
    follow_clock(counter, now)
  end
  return answer('ok', counter, now)
end

function counters.reset(key, now)
  local code, high, low, life = counters.get(key, now)
  if code == 'ok' then
    clear(opened[key])
  end
  return code, high, low, life
end

-- Prepares an add from decimal texts and microseconds; nil if one is no int64.
function counters.terms(delta, min, max, ttl, id_life)
  local high, low = int64.parse(delta)
  local falls = high and high < 0
  -- A bound stops only moves towards it, so a counter beyond a changed one can come back.
  local bound_high, bound_low = int64.parse(falls and min or max)
  return high
    and bound_high
    and {
      high = high,
      low = low,
      direction = falls and -1 or high + low > 0 and 1 or 0,
      bound_high = bound_high,
      bound_low = bound_low,
      ttl = ttl,
      id_life = id_life,
    }
end

-- id is '' for none.
function counters.add(key, now, terms, id)
  local counter = open(key, now)
  if not counter then
    return answer()
  end
  if counter.ends > now + terms.ttl then
    follow_clock(counter, now)
  end
  local delta = id ~= '' and int64.format(terms.high, terms.low)
  if delta then
    local earlier_delta, value = earlier_add(counter, id, now)
    if earlier_delta == delta then
      counter.status = 'changed' -- WAIT covers only a real write
      local high, low = int64.parse(value)
      return 'replayed', high, low, counter.ends > 0 and counter.ends - now or 0
    elseif earlier_delta then
      return answer('id_conflict', counter, now)
    end
  end

  local high, low = counter.high + terms.high, counter.low + terms.low
  if low >= BASE then
    high, low = high + 1, low - BASE
  end
  local beyond_bound = high ~= terms.bound_high and high - terms.bound_high or low - terms.bound_low
  if beyond_bound * terms.direction > 0 then
    return answer('out_of_bounds', counter, now)
  end
  if counter.status == 'absent' and terms.ttl > 0 then
    counter.ends, counter.ttl = now + terms.ttl, terms.ttl
  end
  counter.high, counter.low, counter.status = high, low, 'changed'
  if delta then
    counter.ids = counter.ids or {}
    counter.ids[id_field(counter, id)] = string.format('%d,%s,%s', now + terms.id_life, delta, int64.format(high, low))
  end
  return answer('ok', counter, now)
end

local function write_ids(counter, now)
  local fields = {}
  for field, record in pairs(counter.ids) do
    fields[#fields + 1] = field
    fields[#fields + 1] = record
  end
  call('HSET', counter.key, unpack(fields))
  if counter.stored then
    require('limit.sweep')(counter.key, #fields / 2, now, function(field, record)
      return field ~= 'value' and field ~= 'ttl' and string.match(record, '^%d+')
    end)
  end
end

function counters.flush(now)
  local last_ttl, ttl_text, ttl_ms
  for i = 1, count do
    local counter = pool[i]
    if counter.status == 'changed' then
      local key, ends = counter.key, counter.ends
      local text = pack(FORMAT, VERSION, counter.high + HIGH_BIAS, counter.low, ends, counter.generation)
      if ends > 0 and counter.ttl then -- its life begins now
        if counter.ttl ~= last_ttl then
          last_ttl = counter.ttl
          ttl_text, ttl_ms = string.format('1t%d', last_ttl), string.format('%d', math.ceil(last_ttl / 1000))
        end
        call('HSET', key, 'value', text, 'ttl', ttl_text)
        call('PEXPIRE', key, ttl_ms)
      else
        call('HSET', key, 'value', text)
        if counter.cleared then
          call('PERSIST', key)
        end
      end
      if counter.ids then
        write_ids(counter, now)
      end
    end
  end
  -- Deletes come last: after any write, a full Redis would let the others pass.
  for i = 1, count do
    if pool[i].cleared and pool[i].status == 'absent' then
      call('UNLINK', pool[i].key)
    end
  end
end

return counters
