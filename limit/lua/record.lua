-- The stored form of a state: "1", the algorithm's letter, and four big-endian
-- numbers: used, at, extra, and when the key expires. If the state has an epoch
-- (see receipts.lua) or a log, they follow with a space between them.
local binary = require('limit.binary')
local pack, unpack = binary.pack, binary.unpack

local FORMAT, SIZE = '>BBI6I7I6I7', 28
local VERSION = 49 -- "1"

local record = { SIZE = SIZE }

-- Fills in a state from its text, or as unused if there is none, and brings it
-- to now. Returns when its key expires, or nil if the text is something else.
function record.read(state, text, rule, now)
  state.epoch, state.log = '', ''
  if not text then
    state.used, state.at, state.extra, state.free = 0, now, 0, rule.capacity
    return 0
  elseif #text < SIZE then
    return nil
  end
  local algorithm = rule.algorithm
  local version, kind, used, at, extra, expires = unpack(FORMAT, text)
  if version ~= VERSION then
    return nil
  elseif kind ~= algorithm.kind then
    if not string.find(text, '^1[bfwl]') then
      return nil
    end
    extra = 0 -- only the count carries over
  elseif #text > SIZE then
    local space = string.find(text, ' ', SIZE + 1, true)
    state.epoch, state.log = string.sub(text, SIZE + 1, space - 1), string.sub(text, space + 1)
  end
  state.used, state.at, state.extra = used, at, extra
  algorithm.advance(state, rule, now)
  return expires
end

function record.write(state, rule, expires)
  local text = pack(FORMAT, VERSION, rule.algorithm.kind, state.used, state.at, state.extra, expires)
  if state.epoch == '' and state.log == '' then
    return text
  end
  return text .. state.epoch .. ' ' .. state.log
end

return record
