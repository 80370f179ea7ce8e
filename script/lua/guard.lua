-- Stands between a script and Redis: it refuses what cannot be undone, and has
-- the rest recorded.
--
-- commands      {name, keys, record} for the commands that the script spells out
-- all_commands  returns the same for every known command
-- open_journal  see journal.lua
-- mode          'rollback', 'dry-run' or 'readonly'
--
-- Returns the script's `redis` table, and finish(failed), which undoes the
-- writes where it should, and returns how, why and where if it overrules the outcome.
local commands, all_commands, open_journal, locate, mode = ...

local call = redis.call
local declared = {}
for i = 1, #KEYS do
  declared[KEYS[i]] = true
end
local journal, holding, resp3, refusal, refusal_line

-- A refusal fails the script even if it is caught, or a write would be skipped unseen.
local function refuse(reason)
  if not refusal then
    local fix = mode == 'dry-run' and 'a dry run cannot include it'
      or 'to run it without rollback, add the header line "-- @rollback off"'
    refusal, refusal_line = reason .. '; ' .. fix, locate()
  end
  error(refusal, 0)
end

-- Only a command that would work without rollback earns the advice to turn that off.
local function reject_command(name, subcommand)
  local info = redis.pcall('COMMAND', 'INFO', name, name .. '|' .. tostring(subcommand))
  if not info.err and not info[1] then
    error(name .. ' is not a command of this server; check its spelling', 0)
  elseif not info.err and string.find(cjson.encode((info[2] or info[1])[3]), 'noscript') then
    error(name .. ' is not allowed in a script', 0)
  end
  refuse(name .. ' is not a command that can be rolled back')
end

local function check_keys(name, layout, args, count)
  local first, last, step = 2, count, 1
  if layout == 'none' then
    return
  elseif layout == 'one' then
    last = 2
  elseif layout == 'two' then
    last = 3
  elseif layout == 'second' then
    first, last = 3, 3
  elseif layout == 'pairs' then
    step = 2
  elseif layout == 'counted' then
    first, last = 3, 2 + (tonumber(args[2]) or 0)
  elseif layout == 'store' then
    last = 3 + (tonumber(args[3]) or 0)
  end
  for i = first, math.min(last, count), step do
    if not declared[args[i]] and not (layout == 'store' and i == 3) then
      local key = tostring(args[i])
      if args[i] == nil then
        error(name .. ' got nil as a key: was the script given enough keys?', 0)
      elseif not declared[key] then
        refuse(name .. ' uses the key "' .. key .. '", which is not in KEYS: pass it as a key')
      end
      args[i] = key
    end
    if holding then
      journal.before_use(args[i], name)
    end
  end
end

local function guarded_call(...)
  local spelling, key = ...
  local command = commands[spelling]
  if not command then
    if type(spelling) ~= 'string' then
      return (call(...))
    end
    local name = string.upper(spelling)
    if not commands[name] and all_commands then
      commands, all_commands = all_commands(), nil
    end
    command = commands[name] or reject_command(name, key)
    commands[spelling] = command
  end
  local name, layout, record = command[1], command[2], command[3]
  local simple = layout == 'one' and declared[key] and not holding
  if simple and not record then
    return (call(...))
  end

  local args, count = { ... }, select('#', ...)
  if not simple then
    check_keys(name, layout, args, count)
  end
  if not record or count < 2 then
    return (call(...))
  end
  if mode == 'readonly' then
    refusal, refusal_line = name .. ' writes, but the script is declared read-only', locate()
    error(refusal, 0)
  end

  journal = journal or open_journal(refuse)
  journal.size = journal.kept -- drops the record of a write that failed
  local after, instead
  if resp3 then
    redis.setresp(2)
    local ok
    ok, after, instead = pcall(record, journal, name, args[2], args, count)
    redis.setresp(3)
    if not ok then
      error(after, 0)
    end
  else
    after, instead = record(journal, name, args[2], args, count)
  end
  local reply
  if instead then
    reply, holding = instead(), true
  else
    reply = call(...)
  end
  if after then
    after(reply)
  end
  journal.kept, journal.wrote = journal.size, true
  return reply
end

-- Returns what a script gets for _G, getfenv, load and loadstring.
local function stand_ins(api)
  local globals = { redis = api, server = api, KEYS = KEYS, ARGV = ARGV }
  globals._G = globals
  for _, name in ipairs({ 'getfenv', 'load', 'loadstring' }) do
    globals[name] = function()
      refuse(name .. ' could make writes that are not recorded')
    end
  end
  for name, value in pairs(_G) do
    globals[name] = globals[name] or value
  end
  return globals, globals.getfenv, globals.load, globals.loadstring
end

-- Most scripts use nothing but call, so the rest is made on demand.
local function rest_of_api(api, field)
  local value = field == 'stand_ins' and stand_ins or redis[field]
  if field == 'pcall' then
    value = function(...)
      local ok, reply = pcall(guarded_call, ...)
      if refusal then
        error(refusal, 0)
      end
      if ok or type(reply) == 'table' then
        return reply
      end
      return { err = reply }
    end
  elseif field == 'setresp' then
    value = function(version)
      redis.setresp(version)
      resp3 = tonumber(version) == 3
    end
  elseif field == 'set_repl' then
    value = function(targets)
      if targets ~= redis.REPL_ALL then
        refuse('after redis.set_repl, a rollback would leave replicas with other data')
      end
    end
  end
  api[field] = value
  return value
end

local function finish(failed)
  local undoing = failed or refusal or mode == 'dry-run'
  if holding and not undoing then
    local fault, others_ran = journal.release()
    if fault and others_ran then
      return 'torn', fault .. '; the rest of the script stands'
    end
    undoing, refusal = fault, fault
  end
  if undoing and journal and journal.wrote then
    redis.setresp(2)
    local fault = journal.undo()
    if resp3 then
      redis.setresp(3) -- it also decides how the script's reply is converted
    end
    if fault then
      return 'torn', 'the rollback failed: ' .. fault
    end
  end
  return refusal and 'raised', refusal, refusal_line
end

return setmetatable({ call = guarded_call }, { __index = rest_of_api }), finish
