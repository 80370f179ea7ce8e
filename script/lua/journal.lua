-- The undo record of one run: a list of steps that are taken in reverse, and
-- the expiry that keys had before anything could change it.
--
-- A step is a function, or {command, key, arguments...}. The files in undo/ add
-- them before a write runs; each is called with (journal, command, key, args,
-- count), and may return a function that wants the write's reply. A second
-- function runs in place of the write, and holds some of it back: see held.lua.
local refuse, load_copies, load_held = ...

local call = redis.call
local journal = { size = 0, kept = 0, wrote = false, refuse = refuse }
local expiries

local function expiry_of(key)
  if redis.REDIS_VERSION then
    return call('PEXPIRETIME', key)
  end
  -- Redis 6.2 tells only the time left, which is exact if the clock stood still meanwhile.
  local ttl, before, after = call('PTTL', key), nil, nil
  while ttl >= 0 and (not before or before ~= after) do
    before, ttl = after, call('PTTL', key)
    local time = call('TIME')
    after = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return ttl < 0 and ttl or after + ttl
end

function journal.add(step)
  local size = journal.size + 1
  journal[size], journal.size = step, size
end

-- For every write that can change a key's expiry, or remove the key and its expiry with it.
function journal.save_expiry(key)
  expiries = expiries or {}
  expiries[key] = expiries[key] or expiry_of(key)
end

-- Returns nothing, or why a step failed. The other steps are still taken.
function journal.undo()
  local fault
  local function attempt(...)
    local ok, raised = pcall(...)
    if not ok then
      fault = fault or tostring(type(raised) == 'table' and raised.err or raised)
    end
  end
  for i = journal.kept, 1, -1 do
    local step = journal[i]
    attempt(type(step) == 'function' and step or journal.send, step)
  end
  for key, expiry in pairs(expiries or {}) do
    attempt(function()
      if expiry == -2 or expiry == expiry_of(key) then
        return
      elseif expiry == -1 then
        call('PERSIST', key)
      else
        call('PEXPIREAT', key, string.format('%d', expiry))
      end
    end)
  end
  return fault
end

return setmetatable(journal, {
  __index = function(_, field)
    load_copies(journal)
    if rawget(journal, field) == nil then
      load_held(journal)
    end
    return rawget(journal, field)
  end,
})
