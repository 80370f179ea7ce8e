-- Reads a claim of acquire.lua into the table that queue.acquire takes.
return function(text)
  local permits, lease_ms, ticket, owner, tail = string.match(text, '^(%d+)\t(%d+)\t([^\t]*)\t([^\t]+)(.*)$')
  local weight, min_hold_ms, hold_id = 1, 0, ''
  if tail ~= '' then
    weight, min_hold_ms, hold_id = string.match(tail, '^\t(%d+)\t(%d+)\t(.*)$')
  end
  return {
    owner = owner,
    permits = permits + 0,
    weight = weight + 0,
    lease_ms = lease_ms + 0,
    min_hold_ms = min_hold_ms + 0,
    ticket = ticket,
    hold_id = hold_id,
  }
end
