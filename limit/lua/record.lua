-- The stored form of a state: "1", the algorithm's letter, and four big-endian
-- numbers: used, at, extra, and when the key expires. If the state has an epoch
-- (see receipts.lua) or a log, 8 bytes of epoch and the entries follow.
local binary = require('limit.binary')
local pack, unpack = binary.pack, binary.unpack

local FORMAT, SIZE, HEAD_SIZE = '>BBI6I7I6I7', 28, 36
local VERSION = 49 -- "1"
local NO_EPOCH = '        '
-- No whole record has this length, so a text that has was cut short by long_log.lua.
local CUT_AT = HEAD_SIZE + 64 * 13 + 1

local record = { FORMAT = FORMAT, VERSION = VERSION, SIZE = SIZE, CUT_AT = CUT_AT }

-- Brings a state to now. One that empties loses its epoch, which voids its receipts.
function record.advance(state, rule, now)
  state.used, state.at, state.extra, state.free =
    rule.algorithm.advance(rule, now, state.used, state.at, state.extra, state)
  if state.free == rule.capacity then
    state.epoch = ''
  end
end

-- Fills in a state from the text of its key, or as unused if there is none, and
-- brings it to now. Returns when the key expires, or nil if the text is something else.
function record.read(state, key, text, rule, now)
  state.epoch, state.log, state.far = '', '', false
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
    local epoch = string.sub(text, SIZE + 1, HEAD_SIZE)
    state.epoch = epoch ~= NO_EPOCH and epoch or ''
    if #text == CUT_AT then
      local count = (redis.call('STRLEN', key) - HEAD_SIZE) / require('limit.entries').SIZE
      state.far = { key = key, from = HEAD_SIZE, count = count }
    else
      state.log = string.sub(text, HEAD_SIZE + 1)
    end
  end
  state.used, state.at, state.extra = used, at, extra
  record.advance(state, rule, now)
  return expires
end

-- Returns all that comes before the entries.
local function head(state, rule, expires)
  local text = pack(FORMAT, VERSION, rule.algorithm.kind, state.used, state.at, state.extra, expires)
  if state.epoch ~= '' then
    return text .. state.epoch
  end
  return rule.algorithm.has_log and text .. NO_EPOCH or text
end
record.head = head

function record.write(state, rule, expires)
  if not rule.algorithm.has_log then
    return head(state, rule, expires)
  end
  require('limit.entries').load(state)
  return head(state, rule, expires) .. state.log
end

-- Says why a text that was not understood cannot be used.
function record.obstacle(text)
  return string.sub(text, 1, 2) == '1g' and 'gathered' or 'unreadable'
end

return record
