-- Keeps a lock's linked list of entries, and its counts, in step.
local store = require('lock.store')

-- Marks an entry to be saved.
local function touch(lock, entry)
  lock.touched[entry.owner], lock.changed = true, true
end

-- Adds a waiter at the end.
local function append(lock, entry)
  local last = store.entry(lock, lock.last)
  if last then
    last.after, entry.before = entry.owner, last.owner
    touch(lock, last)
  else
    lock.first = entry.owner
  end
  if lock.waiters == 0 then
    lock.next_up = entry.owner
  end
  lock.last, lock.waiters, lock.entries[entry.owner] = entry.owner, lock.waiters + 1, entry
  touch(lock, entry)
end

local function remove(lock, entry)
  local before, after = store.entry(lock, entry.before), store.entry(lock, entry.after)
  if before then
    before.after = entry.after
    touch(lock, before)
  else
    lock.first = entry.after
  end
  if after then
    after.before = entry.before
    touch(lock, after)
  else
    lock.last = entry.before
  end
  if lock.next_up == entry.owner then
    lock.next_up = entry.after
  end
  if entry.fence > 0 then
    lock.holders, lock.used = lock.holders - 1, lock.used - entry.weight
  else
    lock.waiters = lock.waiters - 1
  end
  lock.entries[entry.owner] = false
  touch(lock, entry)
end

return { touch = touch, append = append, remove = remove }
