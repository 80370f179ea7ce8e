-- Validates the input of FCALL callers. Each function returns the value, or nil
-- and a message.
local check = {}

-- SQL rejects text that is not UTF-8, including surrogates and overlong forms.
local SEQUENCES = {
  '[\194-\223][\128-\191]',
  '\224[\160-\191][\128-\191]',
  '[\225-\236\238\239][\128-\191][\128-\191]',
  '\237[\128-\159][\128-\191]',
  '\240[\144-\191][\128-\191][\128-\191]',
  '[\241-\243][\128-\191][\128-\191][\128-\191]',
  '\244[\128-\143][\128-\191][\128-\191]',
}

local function is_utf8(text)
  for _, sequence in ipairs(SEQUENCES) do
    if not string.find(text, '[\128-\255]') then
      return true
    end
    text = string.gsub(text, sequence, '.')
  end
  return not string.find(text, '[\128-\255]')
end

-- The same rule as engine.CheckName.
function check.name(what, text, max_bytes)
  if not text or text == '' then
    return nil, what .. ' is empty'
  elseif #text > max_bytes then
    return nil, string.format('%s is %d bytes long; the limit is %d', what, #text, max_bytes)
  elseif string.find(text, '^[ -~]+$') then
    return text
  elseif string.find(text, '[%z\1-\31\127]') then
    return nil, what .. ' contains a control character'
  elseif not is_utf8(text) then
    return nil, what .. ' is not valid UTF-8'
  end
  return text
end

-- Plain decimal only: tonumber would also take nan, 0x10 and 1e2. The bounds are below 2^53.
function check.integer(what, text, least, most)
  local number = text and #text <= 20 and string.find(text, '^%-?%d+$') and tonumber(text)
  if not number or number < least or number > most then
    return nil, string.format('%s must be a whole number from %d to %d', what, least, most)
  end
  return number == 0 and 0 or number -- never negative zero
end

return check
