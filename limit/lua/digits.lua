-- Returns a whole number as exact text. Formatting is dear, and the numbers of
-- one batch repeat, so each is formatted once.
local known = {}

return function(number)
  -- Negated, as the demo's embedded server would grow an array up to a positive index.
  local text = known[-number]
  if not text then
    text = string.format('%d', number)
    known[-number] = text
  end
  return text
end
