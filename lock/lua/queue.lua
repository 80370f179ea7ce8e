-- The rules of a lock: who holds it, who waits, and who is next.
--
-- permits  1 for a writer, 0 for a reader, and otherwise a semaphore's size.
--          Owners hold a lock together only if they gave the same number.
-- ticket   the call that made an entry, which alone may take it back, and which
--          is woken. It starts with its process's channel. It is empty when the
--          owner is the ticket, and NO_TICKET when there is no such call.
local store = require('lock.store')

local NO_TICKET = '-'
local CHANNEL_LENGTH = 26
local MAX_ENTRIES = 100000
local MAX_STEPS = 100 -- for one lock in one call; later calls do the rest

local queue = {}
local key, now_us, now_ms, wakes

function queue.open(shard_key, fields, time_us)
  key, now_us, now_ms, wakes = shard_key, time_us, math.floor(time_us / 1000), {}
  store.open(key, fields)
end

function queue.save(when_full)
  store.save(now_us, when_full)
  for channel, lines in pairs(wakes) do
    -- A user with no channel rights is refused here, and its waiters poll.
    redis.pcall('PUBLISH', string.sub(key, 1, -4) .. 'wake:' .. channel, table.concat(lines, '\n'))
  end
end

local function touch(lock, entry)
  lock.touched[entry.owner], lock.changed = true, true
end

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
    lock.holders = lock.holders - 1
  else
    lock.waiters = lock.waiters - 1
  end
  lock.entries[entry.owner] = false
  touch(lock, entry)
end

local function hold_until(lock, holder, deadline_ms)
  holder.deadline_ms = deadline_ms
  if lock.holders == 1 or deadline_ms < lock.check_ms then
    lock.check_ms = deadline_ms
  end
  touch(lock, holder)
end

local function fits(lock, permits)
  return lock.holders == 0 or permits == lock.permits and (permits == 0 or lock.holders < permits)
end

-- Makes the first waiter a holder. It keeps a waiter's deadline until it shows
-- that it is alive, so dead waiters all run out together and not in turn.
local function promote(lock, waiter)
  lock.fence = math.max(lock.fence + 1, now_us)
  lock.permits, lock.next_up = waiter.permits, waiter.after
  lock.holders, lock.waiters = lock.holders + 1, lock.waiters - 1
  waiter.fence = lock.fence
  hold_until(lock, waiter, waiter.deadline_ms)
end

local function wake(lock, holder)
  if holder.ticket == NO_TICKET then
    return
  end
  local ticket = holder.ticket == '' and holder.owner or holder.ticket
  local channel = string.sub(ticket, 1, CHANNEL_LENGTH)
  local lines = wakes[channel] or {}
  lines[#lines + 1] = string.format('%s\t%s\t%d\t%d', ticket, lock.name, holder.fence, holder.deadline_ms)
  wakes[channel] = lines
end

local function is_full_semaphore(lock)
  return lock.permits > 1 and lock.holders >= lock.permits
end

local function drop_expired_holders(lock)
  local holder = store.entry(lock, lock.first)
  lock.check_ms, lock.changed = holder.deadline_ms, true -- the first is alive
  for _ = 1, lock.holders do
    if holder.deadline_ms < now_ms then
      remove(lock, holder)
    else
      lock.check_ms = math.min(lock.check_ms, holder.deadline_ms)
    end
    holder = store.entry(lock, holder.after)
  end
end

-- Drops whoever has expired and is in the way, and grants to waiters in order.
-- Returns false if it ran out of steps.
local function settle(lock)
  while lock.steps < MAX_STEPS do
    local holder = lock.holders > 0 and store.entry(lock, lock.first)
    local waiter = store.entry(lock, lock.next_up)
    if holder and holder.deadline_ms < now_ms then
      remove(lock, holder)
    elseif waiter and waiter.deadline_ms < now_ms then
      remove(lock, waiter)
    elseif waiter and fits(lock, waiter.permits) then
      promote(lock, waiter)
      wake(lock, waiter)
    elseif is_full_semaphore(lock) and lock.check_ms < now_ms then
      drop_expired_holders(lock)
    else
      return true
    end
    lock.steps = lock.steps + 1
  end
  return false
end

-- Returns the owner's entry, unless it is a hold that has expired.
local function find(lock, owner)
  local entry = store.entry(lock, owner)
  if entry and entry.fence > 0 and entry.deadline_ms < now_ms then
    remove(lock, entry)
    return nil
  end
  return entry
end

-- Grants the lock, or keeps the owner's place in the queue for queue_ms.
-- Answers 'ok' and the fence; or 'lock_busy', the time until an expiry could
-- change that (0 to ask again at once) and the place's deadline; or a refusal.
function queue.acquire(lock, owner, permits, lease_ms, ticket, queue_ms)
  local entry = find(lock, owner)
  if entry and entry.permits ~= permits and entry.deadline_ms < now_ms then
    remove(lock, entry) -- a place that has run out does not bind its owner to a mode
    entry = nil
  elseif entry and entry.permits ~= permits and entry.permits ~= 1 then
    return 'lock_upgrade'
  end
  if entry and entry.fence == 0 and queue_ms > 0 then
    entry.ticket, entry.deadline_ms = ticket, now_ms + queue_ms
    touch(lock, entry)
  end
  local settled = settle(lock)
  entry = store.entry(lock, owner)

  if not entry then
    local is_free = lock.waiters == 0 and fits(lock, permits)
    if is_free or queue_ms > 0 then
      if lock.holders + lock.waiters >= MAX_ENTRIES then
        return 'overloaded'
      end
      entry = store.new_entry(owner, 0, now_ms + queue_ms, permits, lease_ms, ticket, '', '')
      append(lock, entry)
    end
    if is_free then
      promote(lock, entry)
    end
  end
  if entry and entry.fence > 0 then
    if entry.ticket ~= ticket then
      entry.ticket = NO_TICKET -- two calls know of the grant, so neither may take it back
    end
    entry.lease_ms = lease_ms
    hold_until(lock, entry, now_ms + lease_ms)
    return 'ok', entry.fence
  end

  local retry_ms = 0
  if settled then
    retry_ms = 1 + (is_full_semaphore(lock) and lock.check_ms or store.entry(lock, lock.first).deadline_ms) - now_ms
  end
  return 'lock_busy', retry_ms, entry and entry.deadline_ms
end

-- A lease_ms of 0 repeats the last one. Answers 'ok' and the fence, or 'lock_not_held'.
function queue.renew(lock, owner, lease_ms)
  local entry = find(lock, owner)
  local is_held = entry and entry.fence > 0
  if is_held then
    entry.lease_ms = lease_ms > 0 and lease_ms or entry.lease_ms
    hold_until(lock, entry, now_ms + entry.lease_ms)
  end
  settle(lock)
  if is_held then
    return 'ok', entry.fence
  end
  return 'lock_not_held'
end

-- Removes a holder or a waiter; with a ticket, only one that this call made.
-- Answers 'ok' or 'lock_not_held'.
function queue.release(lock, owner, ticket)
  local entry = find(lock, owner)
  local is_meant = entry and (not ticket or ticket == entry.ticket)
  if is_meant then
    remove(lock, entry)
  end
  settle(lock)
  return is_meant and entry.fence > 0 and 'ok' or 'lock_not_held'
end

-- Drops what has expired, the owner's entry included. Returns whether anything had.
function queue.sweep(lock, owner)
  local entry = store.entry(lock, owner)
  if entry and entry.deadline_ms < now_ms then
    remove(lock, entry)
  end
  settle(lock)
  lock.changed = lock.changed or lock.first == '' and lock.fence < now_us
  return lock.changed
end

return queue
