-- Records a write to a list. See journal.lua.
local journal, command, key, args, count = ...
local call = redis.call

if command == 'LPUSH' or command == 'LPUSHX' then
  return journal.add({ 'LTRIM', key, count - 2, '-1' })
elseif command == 'RPUSH' or command == 'RPUSHX' then
  return journal.add({ 'LTRIM', key, '0', 1 - count })
elseif command == 'LSET' then
  return journal.add({ 'LSET', key, args[3], call('LINDEX', key, args[3]) })
end

local length = call('LLEN', key)
if length == 0 then
  return
end
journal.save_expiry(key)

-- Takes `taken` elements off one end, and puts back what edit makes of them.
local function rework(side, taken, edit)
  journal.add(function()
    local elements = edit(taken > 0 and call(side .. 'POP', key, string.format('%d', taken)) or {})
    local push = { side .. 'PUSH', key }
    for i = #elements, 1, -1 do
      push[#push + 1] = elements[i]
    end
    if push[3] then
      journal.send(push)
    end
  end)
end

if command == 'LPOP' or command == 'RPOP' then
  local popped = math.min(tonumber(args[3]) or 1, length)
  if popped >= 1 and command == 'LPOP' then
    journal.save_elements(key, 'LPUSH', 0, popped - 1)
  elseif popped >= 1 then
    journal.save_elements(key, 'RPUSH', -popped, -1)
  end
elseif command == 'RPOPLPUSH' then
  journal.add({ 'LMOVE', args[3], key, 'LEFT', 'RIGHT' })
elseif command == 'LMOVE' then
  journal.add({ 'LMOVE', args[3], key, args[5], args[4] })
elseif command == 'LTRIM' then
  local first, last = tonumber(args[3]) or 0, tonumber(args[4]) or -1
  first = math.max(first < 0 and first + length or first, 0)
  last = last < 0 and last + length or last
  if first > last or first >= length then
    return journal.save_elements(key, 'RPUSH', 0, -1)
  end
  if first > 0 then
    journal.save_elements(key, 'LPUSH', 0, first - 1)
  end
  if last < length - 1 then
    journal.save_elements(key, 'RPUSH', last + 1, -1)
  end
elseif command == 'LINSERT' then
  local pivot = call('LPOS', key, args[4])
  if pivot then
    rework('L', pivot + (string.upper(tostring(args[3])) == 'AFTER' and 2 or 1), function(elements)
      elements[#elements] = nil
      return elements
    end)
  end
else -- LREM
  local most = tonumber(args[3]) or 0
  local from_tail = most < 0
  most = string.format('%d', math.min(math.abs(most), length))
  local found = call('LPOS', key, args[4], 'RANK', from_tail and '-1' or '1', 'COUNT', most)
  local removed, reach = {}, 0
  for i = 1, #found do
    reach = from_tail and length - found[i] or found[i] + 1
    removed[reach] = true
  end
  rework(from_tail and 'R' or 'L', reach - #found, function(survivors)
    local elements, used = {}, 0
    for i = 1, reach do
      used = used + (removed[i] and 0 or 1)
      elements[i] = removed[i] and args[4] or survivors[used]
    end
    return elements
  end)
end
