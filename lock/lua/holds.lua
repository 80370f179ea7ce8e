-- The holds of an owner that has named them in order to re-enter. Asking again for
-- a hold is a retry, and asking for another is re-entry. The last release frees the lock.
--
-- entry.holds is "permits,weight,ticket,id" for each, joined by SEPARATOR. It is
-- empty in the usual case of one hold with no id, which the entry itself describes.
local modes = require('lock.modes')

local SEPARATOR = '\31'
local MAX_HOLDS = 100

local holds = {}

local function new_hold(permits, weight, ticket, id)
  return { permits = permits + 0, weight = weight + 0, ticket = ticket, id = id }
end

local function read(entry)
  if entry.holds == '' then
    return { new_hold(entry.permits, entry.weight, entry.ticket, '') }
  end
  local list = {}
  for text in string.gmatch(entry.holds, '[^' .. SEPARATOR .. ']+') do
    list[#list + 1] = new_hold(string.match(text, '^(%d+),(%d+),([^,]*),(.*)$'))
  end
  return list
end

local function write(entry, list)
  if #list == 1 and list[1].id == '' then
    entry.holds, entry.ticket = '', list[1].ticket
    return
  end
  local texts = {}
  for i, hold in ipairs(list) do
    texts[i] = string.format('%d,%d,%s,%s', hold.permits, hold.weight, hold.ticket, hold.id)
  end
  entry.holds = table.concat(texts, SEPARATOR)
end

local function index_of(list, id)
  for i, hold in ipairs(list) do
    if hold.id == id then
      return i
    end
  end
end

function holds.are_several(entry)
  return string.find(entry.holds, SEPARATOR, 1, true) ~= nil
end

-- A waiter has one hold: that of the call which last asked for its place.
function holds.await(waiter, claim)
  write(waiter, { new_hold(waiter.permits, waiter.weight, claim.ticket, claim.hold_id) })
end

-- Gives a holder the claim's hold. Returns false if it has too many.
function holds.add(holder, claim, no_ticket)
  local list = read(holder)
  local hold = list[index_of(list, claim.hold_id) or 0]
  if not hold then
    if #list >= MAX_HOLDS then
      return false
    end
    list[#list + 1] = new_hold(claim.permits, claim.weight, claim.ticket, claim.hold_id)
  else
    if hold.ticket ~= claim.ticket then
      hold.ticket = no_ticket
    end
    if not modes.covers(hold, claim) then
      hold.permits, hold.weight = holder.permits, holder.weight
    end
  end
  write(holder, list)
  return true
end

-- Drops a hold; with a ticket, only if that call made it. Returns whether it did,
-- and the weakest mode that serves the remaining holds, if there are any.
function holds.drop(entry, id, ticket)
  local list = read(entry)
  local index = index_of(list, id)
  if not index or ticket and ticket ~= list[index].ticket then
    return false
  end
  table.remove(list, index)
  write(entry, list)
  local needed = list[1]
  for i = 2, #list do
    needed = modes.covering(needed, list[i])
  end
  return true, needed
end

return holds
