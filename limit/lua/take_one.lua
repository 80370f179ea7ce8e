-- A shortcut through decide.lua for the usual take: one rule with no log and no
-- ban, no id, and a plain count that this rule wrote. It keeps the count in local
-- variables, which is much faster. Any other take is handed on.
local record, binary, digits = require('limit.record'), require('limit.binary'), require('limit.digits')
local call, pack, unpack_text, ceil, expiry = redis.call, binary.pack, binary.unpack, math.ceil, record.expiry
local FORMAT, SIZE, VERSION, TAG_SPAN = record.FORMAT, record.SIZE, record.VERSION, record.TAG_SPAN

local take_one = {}

local batch_keys, batch_stored, batch_written, batch_reply

-- Reads the keys, and returns the reply that take_one.decide adds to.
function take_one.begin(keys)
  batch_keys, batch_stored, batch_written, batch_reply = keys, call('MGET', unpack(keys)), {}, {}
  return batch_reply
end

-- Returns the key's text afterwards.
local function hand_on(key, rules, cost, times, now)
  local decide = require('limit.decide')
  require('limit.home_store')({ key }, false, now, decide, batch_reply, 'take', rules, 1, cost, times, now)
  return call('MGET', key)[1]
end

-- Takes a cost so many times from each of the keys from first to last.
function take_one.decide(rules, first, last, cost, times, now)
  local keys, stored, written, reply, rule = batch_keys, batch_stored, batch_written, batch_reply, rules[1]
  local algorithm, window, capacity, ends, tag = rule.algorithm, rule.window, rule.capacity, rule.ends, rule.tag
  local advance, fits_at, refills, own_kind = algorithm.advance, algorithm.fits_at, algorithm.refills, algorithm.kind
  local in_period = not ends or now < ends and now >= ends - window
  local usual_rule = in_period and (cost == 1 or not algorithm.charge)
  local length, new_life = #reply, nil

  for index = first, last do
    local key = keys[index]
    local text = written[key] or stored[index]
    local used, at, extra, expires, free = 0, now, 0, 0, capacity
    local usual = usual_rule and (not text or #text == SIZE)
    if usual and text then
      local version, kind
      version, kind, used, at, extra, expires = unpack_text(FORMAT, text)
      usual = version == VERSION and kind == own_kind and expires % TAG_SPAN == tag and at <= now
      if usual then
        used, at, extra, free = advance(rule, now, used, at, extra)
      end
    end

    if usual then
      local is_new, passed, wait = free == capacity, times, 0
      if free < times * cost then
        passed = free > 0 and (free - free % cost) / cost or 0
      end
      used, free = used + passed * cost, free - passed * cost
      if passed < times then
        wait = cost > capacity and -1 or fits_at(rule, cost, used, at, extra) - now
      end
      local life = is_new and new_life or free < capacity and fits_at(rule, capacity, used, at, extra) - now or 0
      new_life = is_new and life or new_life -- all new counts of a group are alike

      if passed > 0 then
        -- Setting a TTL is the dearest part of a write, so it is made to last for several.
        -- A new count gets a new one, even if someone removed the last.
        if is_new or now + life > expires then
          expires = expiry(rule, now + life + (refills and (3 * life < window and 3 * life or window) or 0))
          text = pack(FORMAT, VERSION, own_kind, used, at, extra, expires)
          call('PSETEX', key, digits(ceil((expires - now) / 1000)), text)
        else
          text = pack(FORMAT, VERSION, own_kind, used, at, extra, expires)
          call('SETRANGE', key, '0', text)
        end
        written[key] = text
      end
      reply[length + 1] = passed
      reply[length + 2] = free > 0 and free or 0
      reply[length + 3] = wait
      reply[length + 4] = life
      length = length + 4
    else
      written[key] = hand_on(key, rules, cost, times, now)
      length = #reply
    end
  end
end

return take_one
