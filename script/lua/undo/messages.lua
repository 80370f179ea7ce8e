-- Holds a PUBLISH or SPUBLISH until the script has succeeded. See journal.lua.
local journal, command, channel, args, count = ...

local function is_word(value)
  return type(value) == 'string' or type(value) == 'number'
end

local message = { command, channel, args[3] }
if count ~= 3 or not is_word(channel) or not is_word(args[3]) or not journal.is_allowed(message) then
  return -- Redis rejects the call, in its own words
end

return nil,
  function()
    journal.held_messages[#journal.held_messages + 1] = message
    -- Redis cannot say how many patterns match a channel, so those subscribers are not counted.
    return redis.pcall('PUBSUB', command == 'PUBLISH' and 'NUMSUB' or 'SHARDNUMSUB', channel)[2] or 0
  end
