-- Returns the server's maxmemory-policy if it can evict keys that have no TTL. A
-- server that does not answer INFO is given the benefit of the doubt.
return function()
  local info = redis.pcall('INFO', 'memory')
  if type(info) == 'string' and not string.find(info, '\nmaxmemory:0\r', 1, true) then
    return string.match(info, 'maxmemory_policy:(allkeys[%w-]*)')
  end
end
