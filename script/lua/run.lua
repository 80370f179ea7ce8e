-- Runs a user's script and settles its outcome.
--
-- main       the script, as a function of its `redis` and `server` tables
-- api        what it gets for them
-- locate     see locate.lua
-- finish     absent without rollback; see guard.lua
-- codes      true for each declared code and false for each refusal, if any
-- strict     whether every reply must be one of the codes
--
-- Returns the script's reply, or the error "SCRIPT how line message", which
-- cannot pass for one of Redis's own. `how` is returned, raised or torn.
local main, api, locate, finish, codes, strict = ...

local line
local ok, reply = xpcall(function()
  return (main(api, api))
end, function(raised)
  line = locate()
  return raised
end)

local how, message, refused
if not ok then
  how, message = 'raised', type(reply) == 'table' and rawget(reply, 'err') or reply
elseif type(reply) == 'table' and type(rawget(reply, 'err')) == 'string' then
  how, message = 'returned', reply.err
elseif codes then
  local code = reply
  if type(reply) == 'table' then
    code = rawget(reply, 'ok') or rawget(reply, 1)
  end
  code = code == true and 1 or code or 'nil'
  refused = codes[code] == false
  if strict and codes[code] == nil then
    how, message = 'raised', 'the reply ' .. tostring(code) .. ' is not a @code or @refusal of the header'
  end
end

if finish then
  local overruled, reason, at = finish(how or refused)
  if overruled == 'torn' and how then
    how, message = overruled, tostring(message) .. '; ' .. reason
  elseif overruled then
    how, message, line = overruled, reason, at
  end
end
if how then
  -- In a Functions library, Lua's own position is a line of the library and not of the file.
  message = string.gsub(tostring(message), '@?user_function: ?%d+: ', '')
  return { err = 'SCRIPT ' .. how .. ' ' .. (line or locate(true)) .. ' ' .. message }
end
return reply
