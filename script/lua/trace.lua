-- Watches a script's calls and log lines.
--
-- Returns the script's `redis` table, and report(reply), which returns
-- {steps, omitted, reply}. A step is {line, words, reply}, or {line, text} for redis.log.
local api, locate, max_steps = ...

local steps, omitted = {}, 0

local function note(...)
  if #steps < max_steps then
    steps[#steps + 1] = { locate(), ... }
  else
    omitted = omitted + 1
  end
end

local function words(...)
  local list = { ... }
  for i = 1, select('#', ...) do
    list[i] = type(list[i]) == 'number' and string.format('%.17g', list[i]) or tostring(list[i])
  end
  return list
end

-- The script may change a reply after it has been noted.
local function copy(value)
  if type(value) ~= 'table' then
    return value or false
  end
  local twin = {}
  for index, element in pairs(value) do
    twin[index] = copy(element)
  end
  return twin
end

local function traced(call)
  return function(...)
    local ok, reply = pcall(call, ...)
    note(words(...), (ok or type(reply) == 'table') and copy(reply) or not ok and { err = reply })
    if not ok then
      error(reply, 0)
    end
    return reply
  end
end

local watched = {
  call = traced(api.call),
  pcall = traced(api.pcall),
  log = function(level, ...)
    api.log(level, ...)
    note(table.concat(words(...), ' '))
  end,
}

return setmetatable(watched, { __index = api }), function(reply)
  return { steps, omitted, reply }
end
