-- Returns a whole number as exact text. Formatting is dear, and numbers come in
-- runs, or in turn for a count and its receipt. So the last two are remembered.
local last_number, last_text, other_number, other_text

return function(number)
  if number == other_number then
    return other_text
  elseif number ~= last_number then
    other_number, other_text = last_number, last_text
    last_number, last_text = number, string.format('%d', number)
  end
  return last_text
end
