-- Applies a rule of queue.lua to some of a batch's requests.
--
-- indexes  which requests; args[index] is the lock's name
-- owners   the owner of each of those
-- rule     function(lock, owner, index), which returns a code and up to two numbers
-- even_if_full  see store.save
-- Returns  a line "index code number number" for each
local queue = require('lock.queue')
local store = require('lock.store')

return function(key, args, now_us, indexes, owners, rule, even_if_full)
  local fields, previous = {}, nil
  for i = 1, #indexes do
    local name = args[indexes[i]]
    if name ~= previous then
      fields[#fields + 1], previous = name, name
    end
    fields[#fields + 1] = name .. '\t' .. owners[i]
  end
  local is_readable = queue.open(key, fields, now_us)

  local lines = {}
  for i = 1, #indexes do
    local lock = is_readable and store.lock(args[indexes[i]])
    local code, first, second = is_readable and 'unknown_format' or 'wrong_type', 0, 0
    if lock then
      code, first, second = rule(lock, owners[i], indexes[i])
    end
    lines[i] = string.format('%d %s %d %d', indexes[i], code, first or 0, second or 0)
  end
  queue.save(even_if_full)
  return table.concat(lines, '\n')
end
