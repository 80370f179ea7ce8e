-- Runs `work` on values that no one script can reach at home: they are in
-- different Cluster slots, or in a slot that is half migrated. Their homes have
-- lent them (see lend.lua) to one hash, the hub, where each is a field (see
-- loan.lua). A value is used only if its loan will outlast
-- what is written to it, so it is empty when its home takes over again.
local cache, loan = require('limit.cache'), require('limit.loan')

-- The start of a loan, which makes a request answer 'gathered': see record.obstacle.
local NOT_HERE = '1g'

-- A longer loan is either the same one, whose text here is newer, or its successor.
local function accept(held, offer)
  local since, ends = loan.times(offer)
  if since and ends > held.ends then
    if since ~= held.since then
      held.since, held.text = since, loan.text(offer)
    end
    held.ends, held.changed = ends, true
  end
end

local function save(hub, held_by_name, added, now)
  local fields, length, last_end = {}, 0, 0
  for name, held in pairs(held_by_name) do
    if held.changed then
      fields[length + 1] = name
      fields[length + 2] = loan.write(held.since, held.ends, held.text)
      length, last_end = length + 2, math.max(last_end, held.ends)
    end
  end
  if length == 0 then
    return
  end
  redis.call('HSET', hub, unpack(fields))
  local life_ms = math.max(math.ceil((last_end - now) / 1000), 1)
  if redis.call('PTTL', hub) < life_ms then
    redis.call('PEXPIRE', hub, string.format('%d', life_ms))
  end
  require('limit.sweep')(hub, added + 1, now, function(_, value)
    return (select(2, loan.times(value)))
  end)
end

-- For each named value, needs has the microseconds that its loan must still last,
-- and offers the loan from its home or ''. Returns the reply of `work`, and the
-- indexes of the values that need a loan.
return function(hub, names, needs, offers, now, work, ...)
  local values, held_by_name, added = redis.call('HMGET', hub, unpack(names)), {}, 0
  for i = 1, #names do
    local name, offer = names[i], offers[i]
    local held = held_by_name[name]
    if not held and (values[i] or offer ~= '') then
      local since, ends = loan.times(values[i])
      held = { since = since, ends = ends or 0, text = since and loan.text(values[i]), changed = false }
      held_by_name[name], added = held, added + (since and 0 or 1)
    end
    if offer ~= '' then
      accept(held, offer)
    end
  end

  -- Requests that share a value must agree on whether it is here.
  local too_short = {}
  for i = 1, #names do
    local held = held_by_name[names[i]]
    if held and held.ends < now + needs[i] then
      too_short[held] = true
    end
  end
  local texts, wanted = {}, {}
  for i = 1, #names do
    local held = held_by_name[names[i]]
    if held and not too_short[held] then
      texts[i] = held.text ~= '' and held.text
    else
      texts[i], wanted[#wanted + 1] = NOT_HERE, i
    end
  end

  cache.begin(names, texts, now)
  local reply = work(...)
  cache.flush(function(name, text)
    held_by_name[name].text, held_by_name[name].changed = text or '', true
  end)
  save(hub, held_by_name, added, now)
  return reply, wanted
end
