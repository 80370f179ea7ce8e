-- FCALL callers repeat their rules and terms, which are dear to check. This wraps
-- read(args, first, last), which returns a value or nil and a message, so that
-- the same arguments are read once. Nobody may change the value.
local MAX_NODES = 1000
local MAX_ARGUMENTS = 12 -- longer lists seldom repeat

return function(read)
  -- A tree with a level for each argument. Joined into one text, two lists could look alike.
  local root, nodes = {}, 0

  local function keep(value, args, first, last)
    if nodes >= MAX_NODES then
      root, nodes = {}, 0
    end
    local node = root
    for i = first, last do
      if not node[args[i]] then
        node[args[i]], nodes = {}, nodes + 1
      end
      node = node[args[i]]
    end
    node[true] = value
  end

  return function(args, first, last)
    local node = root
    for i = first, last do
      node = node and node[args[i]]
    end
    if node and node[true] then
      return node[true]
    end
    local value, problem = read(args, first, last)
    if value and last - first < MAX_ARGUMENTS then
      keep(value, args, first, last)
    end
    return value, problem
  end
end
