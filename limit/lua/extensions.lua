-- What only some states have is stored as further records (see record.lua):
--   state.ban     the letter "x": the ban began `at`, and lasts until it `expires`
--   state.least_cost   the letter "s", with state.earlier_least_cost as `extra`: see sliding_window.lua
--   state.displaced  the counts of other rules with this name: see displaced.lua
-- Reading also sets state.banned, the microseconds for which the ban still holds.
local record, binary = require('limit.record'), require('limit.binary')

local BAN, LEAST_COSTS = 120, 115

local extensions = {}

local function read_ban(state, began, expires, now)
  if began > now then -- the clock has stepped back
    began, expires, state.stale = now, expires - (began - now), true
  end
  state.ban = { at = began, expires = expires }
  -- A rule with a shorter ban, or none, is held to its own.
  state.banned = math.max(math.min(expires, began + state.rule.ban) - now, 0)
end

-- Reads the records that follow the first `from` bytes, and returns where they end.
function extensions.read(state, text, from, now)
  while #text >= from + record.SIZE and string.byte(text, from + 1) == record.VERSION do
    local _, kind, used, at, extra, expires = binary.unpack(record.FORMAT, text, from + 1)
    if kind == LEAST_COSTS then
      state.least_cost, state.earlier_least_cost = used, extra
    elseif kind == BAN and expires > now then
      read_ban(state, at, expires, now)
    elseif expires > now then
      state.displaced = state.displaced or {}
      table.insert(state.displaced, { kind = kind, used = used, at = at, extra = extra, expires = expires })
    end
    from = from + record.SIZE
  end
  return from
end

-- Returns the records, and when the last of them expires.
function extensions.write(state)
  local text, last_expiry = '', 0
  local function add(kind, used, at, extra, expires)
    text = text .. binary.pack(record.FORMAT, record.VERSION, kind, used, at, extra, expires)
    last_expiry = math.max(last_expiry, expires)
  end
  if state.least_cost + state.earlier_least_cost > 2 then
    add(LEAST_COSTS, state.least_cost, 0, state.earlier_least_cost, 0)
  end
  if state.ban then
    add(BAN, 0, state.ban.at, 0, state.ban.expires)
  end
  for _, count in ipairs(state.displaced or {}) do
    add(count.kind, count.used, count.at, count.extra, count.expires)
  end
  return text, last_expiry
end

return extensions
