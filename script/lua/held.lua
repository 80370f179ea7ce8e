-- Adds to a journal what cannot be undone, and so waits until the script has
-- succeeded: messages, and the trimming of streams. It is loaded on first use.
local journal = ...

local messages, trims = {}, {}
journal.held_messages, journal.held_trims = messages, trims

-- Asks the ACL now, so that a command does not fail once others have gone out. Redis 6.2 cannot be asked.
function journal.is_allowed(command)
  if not redis.acl_check_cmd then
    return true
  end
  local known, allowed = pcall(redis.acl_check_cmd, unpack(command))
  return known and allowed
end

-- Trims a stream before the script has ended, at the price of a copy.
function journal.trim_now(key)
  journal.size = journal.kept
  journal.save_key(key)
  redis.call(unpack(trims[key]))
  journal.kept, trims[key] = journal.size, nil
end

-- A script must not see entries that it has trimmed. XADD looks after itself.
function journal.before_use(key, command)
  local sees_no_entries = command == 'XADD' or string.find(command, 'EXPIRE') or string.find(command, 'TTL$')
  if trims[key] and not sees_no_entries then
    journal.trim_now(key)
  end
end

-- Runs what was held. If a command fails, returns why, and whether others have run.
function journal.release()
  local commands = messages
  for _, trim in pairs(trims) do
    commands[#commands + 1] = trim
  end
  local fault
  for i, command in ipairs(commands) do
    local reply = redis.pcall(unpack(command))
    if type(reply) == 'table' and reply.err then
      fault = fault or command[1] .. ' failed: ' .. reply.err
      if i == 1 then
        return fault, false
      end
    end
  end
  return fault, true
end
