-- Runs `work` on cells that no one script can reach at home: they are in
-- different Cluster slots, or in a slot that is half migrated. Their homes have
-- lent them (see lend.lua) to one hash, the hub, where each is a field with the
-- value "1gSINCE_US UNTIL_US TEXT". A cell is used only if its loan will outlast
-- what is written to it, so it is empty when its home takes over again.
local cells = require('limit.cells')

local function parse(value)
  local since, ends, text_from = string.match(value or '', '^1g(%d+) (%d+) ()')
  return since and { since = since, ends = ends + 0, text = string.sub(value, text_from) }
end

-- A longer loan is either the same one, whose text here is newer, or its successor.
local function accept(loan, offer)
  if not offer or loan and loan.ends >= offer.ends then
    return loan
  end
  if loan and loan.since == offer.since then
    offer.text = loan.text
  end
  offer.changed = true
  return offer
end

-- For each named cell, needs has the microseconds that its loan must still last,
-- and offers the loan from its home or ''. Returns the reply of `work`, and the
-- indexes of the cells that need a loan.
return function(hub, names, needs, offers, now, work, ...)
  local loans, longest_need = {}, {}
  local values, added = redis.call('HMGET', hub, unpack(names)), 0
  for i, name in ipairs(names) do
    loans[name] = accept(loans[name] or parse(values[i]), parse(offers[i]))
    longest_need[name] = math.max(longest_need[name] or 0, needs[i])
    added = added + (loans[name] and not values[i] and 1 or 0)
  end

  local texts, wanted = {}, {}
  for i, name in ipairs(names) do
    local loan = loans[name]
    if loan and loan.ends >= now + longest_need[name] then
      texts[i] = loan.text ~= '' and loan.text
    else
      texts[i], wanted[#wanted + 1] = '1g', i
    end
  end
  cells.begin(names, texts, now)
  local reply = work(...)
  cells.flush(function(name, text)
    loans[name].text, loans[name].changed = text or '', true
  end)

  local fields, last_end = {}, 0
  for name, loan in pairs(loans) do
    if loan.changed then
      fields[#fields + 1] = name
      fields[#fields + 1] = string.format('1g%s %d ', loan.since, loan.ends) .. loan.text
      last_end = math.max(last_end, loan.ends)
    end
  end
  if #fields > 0 then
    redis.call('HSET', hub, unpack(fields))
    local life_ms = math.max(math.ceil((last_end - now) / 1000), 1)
    if redis.call('PTTL', hub) < life_ms then
      redis.call('PEXPIRE', hub, string.format('%d', life_ms))
    end
    require('limit.sweep')(hub, added + 1, now, function(value)
      return string.match(value, '^1g%d+ (%d+)')
    end)
  end
  return reply, wanted
end
