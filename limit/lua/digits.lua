-- digits[n] is a whole number as exact text. Formatting is dear, and the numbers
-- of one batch repeat, so each is formatted once.
return setmetatable({}, {
  __index = function(known, number)
    local text = string.format('%d', number)
    known[number] = text
    return text
  end,
})
