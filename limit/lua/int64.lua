-- Whole numbers past Lua's 2^53, as {high, low}: high * 10^9 + low, with low in [0, 10^9).
local BASE = 1e9

local int64 = { MIN = { -9223372037, 145224192 }, MAX = { 9223372036, 854775807 } }

local function carry(high, low)
  local rest = low % BASE
  return { high + (low - rest) / BASE, rest }
end

function int64.less(a, b)
  return a[1] < b[1] or a[1] == b[1] and a[2] < b[2]
end

function int64.add(a, b)
  return carry(a[1] + b[1], a[2] + b[2])
end

-- Returns nil unless the text is a decimal int64.
function int64.parse(text)
  local sign, digits = string.match(text, '^(%-?)(%d+)$')
  if not digits or #digits > 19 then
    return nil
  end
  local high, low = #digits > 9 and string.sub(digits, 1, -10) + 0 or 0, string.sub(digits, -9) + 0
  local number = sign == '-' and carry(-high, -low) or { high, low }
  return not int64.less(number, int64.MIN) and not int64.less(int64.MAX, number) and number or nil
end

function int64.format(number)
  local sign = ''
  if number[1] < 0 then
    sign, number = '-', carry(-number[1], -number[2])
  end
  if number[1] == 0 then
    return string.format('%s%d', sign, number[2])
  end
  return string.format('%s%d%09d', sign, number[1], number[2])
end

return int64
