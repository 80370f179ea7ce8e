-- The stored form of a state. It starts with a record: "1", the algorithm's letter,
-- and four big-endian numbers: used, at, extra, and when the count expires. If the
-- state has a generation (see receipt.lua), extensions (see extensions.lua) or a log, then
-- 8 bytes of generation, the extensions and the log's entries follow.
local binary = require('limit.binary')
local pack, unpack = binary.pack, binary.unpack

local FORMAT, SIZE, HEAD_SIZE = '>BBI6I7I6I7', 28, 36
local VERSION = 49 -- "1"
local NO_GENERATION = '        '
-- No whole state has this length, so a text that has was cut short by long_log.lua.
local CUT_AT = HEAD_SIZE + 64 * 13 + 1
local TAG_SPAN = 2 ^ 20

local record =
  { FORMAT = FORMAT, VERSION = VERSION, SIZE = SIZE, HEAD_SIZE = HEAD_SIZE, CUT_AT = CUT_AT, TAG_SPAN = TAG_SPAN }

-- Returns the expiry to store for a count that matters until `ends`. It is up to a
-- second later, so that its low bits are the tag of the rule that wrote the count.
function record.expiry(rule, ends)
  return ends + (rule.tag - ends) % TAG_SPAN
end

-- Sets every field at once, because Lua rehashes a table each time that it grows.
function record.new_state()
  return {
    name = '',
    rule = false,
    life = false, -- set once it has changed: see cache.keep
    stale = false, -- it must be written, even if nothing is taken
    used = 0,
    at = 0,
    extra = 0,
    free = 0,
    expires = 0,
    generation = '',
    log = '',
    in_key = false, -- see entries.lua
    least_cost = 1,
    earlier_least_cost = 1,
    ban = false,
    banned = 0,
    displaced = false,
  }
end

-- Brings a state to now. One that empties loses its generation, which voids its receipts.
function record.advance(state, rule, now)
  state.used, state.at, state.extra, state.free =
    rule.algorithm.advance(rule, now, state.used, state.at, state.extra, state)
  if state.free == rule.capacity then
    state.generation, state.least_cost, state.earlier_least_cost = '', 1, 1
  end
end

local function read_log(state, key, text, from)
  if #text == CUT_AT then
    local count = (redis.call('STRLEN', key) - from) / require('limit.entries').SIZE
    state.in_key = { key = key, head_size = from, from = from, count = count }
  else
    state.log = string.sub(text, from + 1)
  end
end

-- After the clock has stepped back, a count would wait for it to catch up. So its
-- times move back too, and it is `stale` until that is written.
local function step_back(state, rule, now)
  local step = state.at - now
  if rule.algorithm.step_back then
    step = rule.algorithm.step_back(state, rule, step)
  end
  state.at, state.stale = state.at - step, state.stale or step > 0
end

-- Fills in a state from the text of its key, or as unused if there is none, and
-- brings it to now. Returns false if the text is something else.
function record.read(state, key, text, rule, now)
  state.generation, state.log, state.in_key, state.stale = '', '', false, false
  state.least_cost, state.earlier_least_cost, state.ban, state.banned, state.displaced = 1, 1, false, 0, false
  if not text then
    state.used, state.at, state.extra, state.free, state.expires = 0, now, 0, rule.capacity, 0
    return true
  elseif #text < SIZE then
    return false
  end
  local algorithm = rule.algorithm
  local version, kind, used, at, extra, expires = unpack(FORMAT, text)
  local same_kind = kind == algorithm.kind
  if version ~= VERSION or not (same_kind or string.find(text, '^1[bfwl]')) then
    return false
  end
  state.used, state.at, state.extra, state.expires = used, at, same_kind and extra or 0, expires

  if #text > SIZE then
    local log_from = HEAD_SIZE
    if string.byte(text, HEAD_SIZE + 1) == VERSION then -- no entry of a log starts so
      log_from = require('limit.extensions').read(state, text, HEAD_SIZE, now)
    end
    if same_kind then
      local generation = string.sub(text, SIZE + 1, HEAD_SIZE)
      state.generation = generation ~= NO_GENERATION and generation or ''
      if algorithm.has_log then
        read_log(state, key, text, log_from)
      end
    end
  end
  if at > now then
    step_back(state, rule, now)
  end
  if same_kind and expires % TAG_SPAN == rule.tag and not state.displaced then
    record.advance(state, rule, now)
  else
    require('limit.displaced')(state, { kind = kind, used = used, at = at, extra = extra, expires = expires }, now)
  end
  return true
end

-- Returns all that comes before a log's entries, and when the key expires; or nil
-- if nothing is worth keeping. The count matters for state.life.
local function head(state, now)
  local rule, extensions, key_expires = state.rule, '', 0
  if state.least_cost + state.earlier_least_cost > 2 or state.ban or state.displaced then
    extensions, key_expires = require('limit.extensions').write(state)
  end
  if state.life == 0 and key_expires <= now then
    return nil
  end
  local expires = record.expiry(rule, now + state.life)
  local text = pack(FORMAT, VERSION, rule.algorithm.kind, state.used, state.at, state.extra, expires)
  if state.generation ~= '' then
    text = text .. state.generation .. extensions
  elseif extensions ~= '' or rule.algorithm.has_log then
    text = text .. NO_GENERATION .. extensions
  end
  return text, expires > key_expires and expires or key_expires
end
record.head = head

-- Like record.head, followed by a log's entries.
function record.write(state, now)
  local text, expires = head(state, now)
  if text and state.rule.algorithm.has_log then
    require('limit.entries').load(state)
    text = text .. state.log
  end
  return text, expires
end

-- Says why a text that was not understood cannot be used.
function record.obstacle(text)
  return string.sub(text, 1, 2) == '1g' and 'gathered' or 'unreadable'
end

return record
