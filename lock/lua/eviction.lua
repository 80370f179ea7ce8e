-- The server's maxmemory-policy if it can evict keys that have no TTL, otherwise
-- false. A server that does not answer INFO is given the benefit of the doubt.
local info = redis.pcall('INFO', 'memory')
if type(info) ~= 'string' or string.find(info, '\nmaxmemory:0\r', 1, true) then
  return false
end
return string.match(info, 'maxmemory_policy:(allkeys[%w-]*)') or false
