-- Returns a whole number as exact text. Formatting is dear, and numbers come in runs.
local last_number, last_text

return function(number)
  if number ~= last_number then
    last_number, last_text = number, string.format('%d', number)
  end
  return last_text
end
