-- Records a write to a string. See journal.lua.
local journal, command, key, args, count = ...
local call = redis.call

if command == 'APPEND' or command == 'SETRANGE' or command == 'SETBIT' then
  local length = call('STRLEN', key)
  if length == 0 then
    return journal.save_key(key)
  end
  local offset, size = length, #tostring(args[count])
  if command == 'SETRANGE' then
    offset = tonumber(args[3]) or length
  elseif command == 'SETBIT' then
    offset = math.floor((tonumber(args[3]) or 0) / 8)
  end
  if offset + size > length then
    journal.add(function()
      call('SET', key, call('GETRANGE', key, '0', string.format('%d', length - 1)), 'KEEPTTL')
    end)
  end
  if offset >= 0 and offset < length and size > 0 then
    local first = string.format('%d', offset)
    journal.add({ 'SETRANGE', key, first, call('GETRANGE', key, first, string.format('%d', offset + size - 1)) })
  end
  return
end

if command == 'MSET' or command == 'MSETNX' then
  for i = 2, count, 2 do
    if command == 'MSET' or call('EXISTS', args[i]) == 0 then
      journal.save_key(args[i])
    end
  end
  return
end

if command == 'SET' or command == 'SETNX' or command == 'SETEX' or command == 'PSETEX' then
  local only_new = command == 'SETNX'
  for i = 4, command == 'SET' and count or 0 do
    -- What follows IFEQ is a value, and NX cannot be combined with it.
    local option = string.upper(tostring(args[i]))
    if string.sub(option, 1, 2) == 'IF' then
      break
    end
    only_new = only_new or option == 'NX'
  end
  if call('EXISTS', key) == 0 then
    journal.add({ 'DEL', key })
  elseif not only_new then
    journal.save_key(key)
  end
  return
end

if command == 'GETSET' or command == 'GETDEL' or command == 'GETEX' then
  return journal.save_key(key)
end

-- The counters and PFADD, which leave the expiry alone.
local value = call('GET', key)
journal.add(value and { 'SET', key, value, 'KEEPTTL' } or { 'DEL', key })
