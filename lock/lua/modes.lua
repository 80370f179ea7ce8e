-- The ways to hold a lock. A mode is any table with these two fields:
--
-- permits  WRITE, READ, or the size of a semaphore as this caller knows it
-- weight   how many of a semaphore's permits it takes, and otherwise 1
local READ, WRITE = 0, 1

local modes = {}

function modes.is_semaphore(mode)
  return mode.permits > WRITE
end

-- Whether the lock's holders leave room for one more. A semaphore's callers are
-- each judged by their own size, so that a fleet can change it process by process.
function modes.fits(lock, wanted)
  if lock.holders == 0 then
    return true
  elseif wanted.permits > WRITE then
    return lock.permits > WRITE and lock.used + wanted.weight <= wanted.permits
  end
  return wanted.permits == READ and lock.permits == READ
end

-- Whether whoever has one mode has all that another would give it.
function modes.covers(held, wanted)
  if held.permits > WRITE then
    return wanted.permits > WRITE and wanted.weight <= held.weight
  end
  return held.permits == WRITE or wanted.permits == READ
end

-- Returns the weakest mode that covers both.
function modes.covering(a, b)
  return modes.covers(a, b) and a or modes.covers(b, a) and b or { permits = WRITE, weight = 1 }
end

return modes
