-- The rules of a lock: who holds it, who waits, and who is next.
--
-- ticket  the call that made an entry, which alone may take it back, and which is
--         woken. It starts with its process's channel. It is empty when the owner
--         is the ticket, and NO_TICKET when there is no such call.
local list = require('lock.list')
local modes = require('lock.modes')
local store = require('lock.store')

local touch, append, remove = list.touch, list.append, list.remove

local NO_TICKET = '-'
local CHANNEL_LENGTH = 26
local MAX_ENTRIES = 100000
local MAX_STEPS = 100 -- for one lock in one call; later calls do the rest

local queue = {}
local key, now_us, now_ms, wakes

-- Returns false if the key is not a hash.
function queue.open(shard_key, fields, time_us)
  key, now_us, now_ms, wakes = shard_key, time_us, math.floor(time_us / 1000), {}
  return store.open(key, fields, now_ms)
end

function queue.save(even_if_full)
  store.save(now_us, even_if_full)
  for channel, lines in pairs(wakes) do
    -- A user with no channel rights is refused here, and its waiters poll.
    redis.pcall('PUBLISH', string.sub(key, 1, -4) .. 'wake:' .. channel, table.concat(lines, '\n'))
  end
end

local function hold_until(lock, holder, deadline_ms)
  holder.deadline_ms = deadline_ms
  if lock.holders == 1 or deadline_ms < lock.check_ms then
    lock.check_ms = deadline_ms
  end
  touch(lock, holder)
end

-- Makes the first waiter a holder. It keeps a waiter's deadline until it shows
-- that it is alive, so dead waiters all run out together and not in turn.
local function promote(lock, waiter)
  lock.fence = math.max(lock.fence + 1, now_us)
  lock.permits, lock.next_up = waiter.permits, waiter.after
  lock.holders, lock.waiters, lock.used = lock.holders + 1, lock.waiters - 1, lock.used + waiter.weight
  waiter.fence = lock.fence
  hold_until(lock, waiter, waiter.deadline_ms)
end

-- Tells a call that its place has become a grant or, with no deadline, to ask again.
local function wake(lock, entry, deadline_ms)
  if entry.ticket == NO_TICKET then
    return
  end
  local ticket = entry.ticket == '' and entry.owner or entry.ticket
  local channel = string.sub(ticket, 1, CHANNEL_LENGTH)
  local lines = wakes[channel] or {}
  lines[#lines + 1] = string.format('%s\t%s\t%d\t%d', ticket, lock.name, entry.fence, deadline_ms or 0)
  wakes[channel] = lines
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
    elseif waiter and modes.fits(lock, waiter) then
      promote(lock, waiter)
      wake(lock, waiter, waiter.deadline_ms)
    elseif holder and lock.check_ms < now_ms and modes.is_semaphore(lock) then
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

-- An entry with no lease has been released, and only sits out its least time.
local function is_released(entry)
  return entry.lease_ms == 0
end

local function restart_lease(lock, holder, lease_ms)
  -- One hold's short lease must not cut another's.
  local is_shared = holder.holds ~= '' and require('lock.holds').are_several(holder)
  holder.lease_ms = is_shared and math.max(holder.lease_ms, lease_ms) or lease_ms
  hold_until(lock, holder, math.max(now_ms + holder.lease_ms, holder.kept_until_ms))
end

local function keep_place(lock, waiter, claim, queue_ms)
  -- lease_ms also bounds the deadline, in case the clock steps back: see store.lua.
  waiter.ticket, waiter.deadline_ms, waiter.lease_ms =
    claim.ticket, now_ms + queue_ms, math.max(claim.lease_ms, queue_ms)
  if claim.hold_id ~= '' or waiter.holds ~= '' then
    require('lock.holds').await(waiter, claim)
  end
  touch(lock, waiter)
end

-- Answers a claim whose owner holds the lock.
local function confirm(lock, holder, claim)
  if claim.hold_id ~= '' or holder.holds ~= '' then
    if not require('lock.holds').add(holder, claim, NO_TICKET) then
      return 'overloaded'
    end
  elseif holder.ticket ~= claim.ticket then
    holder.ticket = NO_TICKET -- two calls know of the grant, so neither may take it back
  end
  if claim.min_hold_ms > holder.min_hold_ms then -- so a retry does not start it again
    holder.min_hold_ms, holder.kept_until_ms = claim.min_hold_ms, now_ms + claim.min_hold_ms
  end
  restart_lease(lock, holder, claim.lease_ms)
  return 'ok', holder.fence
end

-- Grants the lock, or keeps the owner's place in the queue for queue_ms.
--
-- claim    permits, weight, lease_ms, min_hold_ms, ticket and hold_id
-- Answers  'ok' and the fence; or 'lock_busy', the time until an expiry could change
--          that (0 to ask again at once) and the place's deadline; or a refusal
function queue.acquire(lock, owner, claim, queue_ms)
  local entry = find(lock, owner)
  if entry and is_released(entry) then
    return 'lock_busy', 1 + entry.deadline_ms - now_ms
  end
  if entry and not modes.covers(entry, claim) then
    if entry.deadline_ms >= now_ms then
      return 'lock_upgrade'
    end
    remove(lock, entry) -- a place that has run out does not bind its owner to a mode
  elseif entry and entry.fence == 0 and queue_ms > 0 then
    keep_place(lock, entry, claim, queue_ms)
  end
  local settled = settle(lock)
  entry = store.entry(lock, owner)

  if not entry then
    local is_free = lock.waiters == 0 and modes.fits(lock, claim)
    if is_free or queue_ms > 0 then
      if lock.holders + lock.waiters >= MAX_ENTRIES then
        return 'overloaded'
      end
      entry = store.new_entry(owner, claim.permits, claim.weight)
      append(lock, entry)
      keep_place(lock, entry, claim, queue_ms)
    end
    if is_free then
      promote(lock, entry)
    end
  end
  if entry and entry.fence > 0 then
    return confirm(lock, entry, claim)
  end

  local retry_ms = 0
  if settled then
    retry_ms = 1 + (modes.is_semaphore(lock) and lock.check_ms or store.entry(lock, lock.first).deadline_ms) - now_ms
  end
  return 'lock_busy', retry_ms, entry and entry.deadline_ms
end

-- A lease_ms of 0 repeats the last one. Answers 'ok' and the fence, or 'lock_not_held'.
function queue.renew(lock, owner, lease_ms)
  local entry = find(lock, owner)
  local is_held = entry and entry.fence > 0 and not is_released(entry)
  if is_held then
    restart_lease(lock, entry, lease_ms > 0 and lease_ms or entry.lease_ms)
  end
  settle(lock)
  if is_held then
    return 'ok', entry.fence
  end
  return 'lock_not_held'
end

local function downgrade(lock, holder, mode)
  lock.permits, lock.used = mode.permits, lock.used - holder.weight + mode.weight
  holder.permits, holder.weight = mode.permits, mode.weight
end

local function sit_out_least_time(lock, holder)
  holder.lease_ms, holder.holds = 0, ''
  hold_until(lock, holder, holder.kept_until_ms)
  local waiter = store.entry(lock, lock.next_up)
  if waiter then
    wake(lock, waiter) -- it was told to expect the end of the lease
  end
end

-- Returns whether the entry had the hold.
local function end_hold(lock, entry, hold_id, ticket)
  local had_it, still_needed
  if entry.holds == '' then
    had_it = hold_id == '' and (not ticket or ticket == entry.ticket)
  else
    had_it, still_needed = require('lock.holds').drop(entry, hold_id, ticket)
  end
  if not had_it then
    return false
  end
  local is_too_early = entry.kept_until_ms > now_ms
  if still_needed then
    if not is_too_early then
      downgrade(lock, entry, still_needed)
    end
    touch(lock, entry)
  elseif is_too_early and not ticket then -- no work ran under a grant that is taken back
    sit_out_least_time(lock, entry)
  else
    remove(lock, entry)
  end
  return true
end

-- Ends a hold, or a wait for it; with a ticket, only one that this call made.
-- Answers 'ok' or 'lock_not_held'.
function queue.release(lock, owner, hold_id, ticket)
  local entry = find(lock, owner)
  local has_ended = entry and not is_released(entry) and end_hold(lock, entry, hold_id, ticket)
  settle(lock)
  return has_ended and entry.fence > 0 and 'ok' or 'lock_not_held'
end

-- Removes a holder, whatever its holds and its least time. Answers 'ok' or 'lock_not_held'.
function queue.evict(lock, owner)
  local entry = find(lock, owner)
  local is_held = entry and entry.fence > 0
  if is_held then
    remove(lock, entry)
  end
  settle(lock)
  return is_held and 'ok' or 'lock_not_held'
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
