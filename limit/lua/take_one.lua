-- A shortcut through decide.lua for the usual take: one rule with no log and no
-- ban, a plain count that this rule wrote, and no id or a new one. It keeps the
-- count in local variables, which is much faster. Any other take goes to decide.lua.
local record, binary, digits = require('limit.record'), require('limit.binary'), require('limit.digits')
local call, pack, unpack_text, ceil, expiry = redis.call, binary.pack, binary.unpack, math.ceil, record.expiry
local FORMAT, VERSION, TAG_SPAN = record.FORMAT, record.VERSION, record.TAG_SPAN
local SIZE, HEAD_SIZE = record.SIZE, record.HEAD_SIZE

local take_one = {}

local batch_keys, batch_stored, batch_written, batch_reply

-- Reads the keys, and returns the reply that take_one.decide adds to.
function take_one.begin(keys)
  batch_keys, batch_stored, batch_written, batch_reply = keys, call('MGET', unpack(keys)), {}, {}
  return batch_reply
end

local function decide_in_full(names, operation, rules, cost, times, now)
  local decide = require('limit.decide')
  require('limit.home_store')(names, false, now, decide, batch_reply, operation, rules, 1, cost, times, now)
  for i, text in ipairs(call('MGET', unpack(names))) do
    batch_written[names[i]] = text
  end
end

-- Decides `count` requests, whose keys start at `first`. Returns the index of the key after them.
function take_one.decide(operation, rules, first, count, cost, times, now)
  local keys, stored, written, reply, rule = batch_keys, batch_stored, batch_written, batch_reply, rules[1]
  local algorithm, window, capacity, ends, tag = rule.algorithm, rule.window, rule.capacity, rule.ends, rule.tag
  local advance, fits_at, grows, own_kind = algorithm.advance, algorithm.fits_at, algorithm.grows, algorithm.kind
  local in_period = not ends or now < ends and now >= ends - window
  local usual_rule = in_period and (cost == 1 or not algorithm.charge)
  local receipt = operation == 'take_once' and require('limit.receipt')
  local width, length = receipt and 2 or 1, #reply
  local new_life, new_expires -- all new counts of a group are alike
  local new_generation = receipt and receipt.new_generation(keys[first + 1], now)

  for index = first, first + (count - 1) * width, width do
    local key, receipt_key = keys[index], receipt and keys[index + 1]
    local text = written[key] or stored[index]
    local used, at, extra, expires, free, generation = 0, now, 0, 0, capacity, nil
    local usual = usual_rule and not (receipt and (stored[index + 1] or written[receipt_key]))
    if usual and text then
      local version, kind
      if #text == SIZE or #text == HEAD_SIZE then
        version, kind, used, at, extra, expires = unpack_text(FORMAT, text)
      end
      usual = version == VERSION and kind == own_kind and expires % TAG_SPAN == tag and at <= now
      if usual then
        used, at, extra, free = advance(rule, now, used, at, extra)
        generation = #text == HEAD_SIZE and free < capacity and string.sub(text, SIZE + 1)
      end
    end

    if usual then
      local is_new, passed, wait = free == capacity, times, 0
      if free < times * cost then
        passed = free > 0 and (free - free % cost) / cost or 0
        wait = cost > capacity and -1 or fits_at(rule, cost, used + passed * cost, at, extra) - now
      end
      used, free = used + passed * cost, free - passed * cost
      local life = is_new and new_life or free < capacity and fits_at(rule, capacity, used, at, extra) - now or 0

      if passed > 0 then
        -- Setting a TTL is the dearest part of a write, so it is made to last for several.
        -- A new count gets a new one, even if someone removed the last.
        local needs_ttl = is_new or now + life > expires
        if needs_ttl then
          expires = is_new and new_expires
            or expiry(rule, now + life + (grows and (3 * life < window and 3 * life or window) or 0))
        end
        if is_new then
          new_life, new_expires = life, expires
        end
        text = pack(FORMAT, VERSION, own_kind, used, at, extra, expires)
        generation = generation or new_generation
        if generation then
          text = text .. generation
        end
        if needs_ttl then
          call('PSETEX', key, digits(ceil((expires - now) / 1000)), text)
        else
          call('SETRANGE', key, '0', text)
        end
        written[key] = text
        if receipt then
          text, expires = receipt.of_take(rule, cost, at, life, generation, now)
          call('PSETEX', receipt_key, digits(ceil((expires - now) / 1000)), text)
          written[receipt_key] = text
        end
      end
      reply[length + 1] = passed
      reply[length + 2] = free > 0 and free or 0
      reply[length + 3] = wait
      reply[length + 4] = life
      length = length + 4
    else
      decide_in_full({ key, receipt_key or nil }, operation, rules, cost, times, now)
      length = #reply
    end
  end
  return first + count * width
end

return take_one
