-- The struct library, which is several times faster than text for numbers. The
-- demo's embedded server lacks it, so this has the part that is used: big-endian
-- B and In.
return rawget(_G, 'struct')
  or {
    pack = function(format, ...)
      local numbers, index, text = { ... }, 0, ''
      for width in string.gmatch(format, '[BI](%d?)') do
        index = index + 1
        local bytes = {}
        for place = (tonumber(width) or 1) - 1, 0, -1 do
          bytes[#bytes + 1] = math.floor(numbers[index] / 256 ^ place) % 256
        end
        text = text .. string.char(unpack(bytes))
      end
      return text
    end,
    unpack = function(format, text, at)
      local numbers = {}
      at = at or 1
      for width in string.gmatch(format, '[BI](%d?)') do
        local number = 0
        for _ = 1, tonumber(width) or 1 do
          number, at = number * 256 + string.byte(text, at), at + 1
        end
        numbers[#numbers + 1] = number
      end
      return unpack(numbers)
    end,
  }
