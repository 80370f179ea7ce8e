-- Says which calls this user may make, and runs none of them.
--
-- Arguments  for each call, its number of words and then the words
-- Reply      1 or 0 for each call; an error before Redis 7
local check = assert(redis.acl_check_cmd)
local allowed, at = {}, 1
while ARGV[at] do
  local last = at + tonumber(ARGV[at])
  -- A command that was renamed away raises an error.
  local known, permitted = pcall(check, unpack(ARGV, at + 1, last))
  allowed[#allowed + 1] = known and permitted and 1 or 0
  at = last + 1
end
return allowed
