-- Returns the server's maxmemory-policy if it can evict keys that have no TTL, or
-- 'hidden' if scripts cannot read it, as on Redis Cloud. See also eviction.go.
return function()
  local info = redis.pcall('INFO', 'memory')
  local policy = type(info) == 'string' and string.match(info, 'maxmemory_policy:([%w-]+)')
  if not policy then
    return 'hidden'
  elseif string.find(policy, '^allkeys') and not string.find(info, '\nmaxmemory:0\r', 1, true) then
    return policy
  end
end
