-- muldiv(a, b, c) returns the quotient and remainder of a * b / c exactly, even
-- where a * b is past 2^53. The arguments and the quotient must be below 2^51.
return function(a, b, c)
  local product = a * b
  if product < 2 ^ 53 then
    local remainder = product % c
    return (product - remainder) / c, remainder
  end
  -- Long multiplication in binary, with both numbers kept as multiples of c.
  if a < b then
    a, b = b, a -- a step for each bit of b
  end
  local quotient, remainder = 0, 0
  local a_remainder = a % c
  local a_quotient = (a - a_remainder) / c
  while b > 0 do
    if b % 2 == 1 then
      b, quotient, remainder = b - 1, quotient + a_quotient, remainder + a_remainder
      if remainder >= c then
        quotient, remainder = quotient + 1, remainder - c
      end
    end
    b, a_quotient, a_remainder = b / 2, a_quotient * 2, a_remainder * 2
    if a_remainder >= c then
      a_quotient, a_remainder = a_quotient + 1, a_remainder - c
    end
  end
  return quotient, remainder
end
