-- Whole numbers past Lua's 2^53, as two values: high * 10^9 + low, with low in [0, 10^9).
local BASE = 1e9

local int64 = { BASE = BASE, MIN = '-9223372036854775808', MAX = '9223372036854775807' }

-- Brings low into its range.
function int64.carry(high, low)
  local rest = low % BASE
  return high + (low - rest) / BASE, rest
end

function int64.less(a_high, a_low, b_high, b_low)
  return a_high < b_high or a_high == b_high and a_low < b_low
end

-- Returns nil unless the text is a decimal int64.
function int64.parse(text)
  local sign, digits = string.match(text, '^(%-?)(%d+)$')
  if not digits or #digits > 19 then
    return nil
  end
  local high, low = #digits > 9 and string.sub(digits, 1, -10) + 0 or 0, string.sub(digits, -9) + 0
  if int64.less(9223372036, sign == '-' and 854775808 or 854775807, high, low) then
    return nil
  elseif sign == '-' then
    return int64.carry(-high, -low)
  end
  return high, low
end

function int64.format(high, low)
  local sign = ''
  if high < 0 then
    sign, high, low = '-', int64.carry(-high, -low)
  end
  if high == 0 then
    return string.format('%s%d', sign, low)
  end
  return string.format('%s%d%09d', sign, high, low)
end

return int64
