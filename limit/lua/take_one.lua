-- Decides a batch of takes that each have one rule of this algorithm, and no id.
-- It is at_home.lua for the usual case, with the same keys, the arguments of
-- batch.lua and the reply of decide.lua, and without the cost of holding several
-- states until all have agreed.
local record, unpack_terms = require('limit.record'), require('limit.binary').unpack
local read, RECORD_SIZE = record.read, record.SIZE
local call = redis.call

return function(algorithm, keys, args, now)
  local long_log = algorithm.has_log and require('limit.long_log')
  local stored, written = long_log and long_log.read_all(keys) or call('MGET', unpack(keys)), {}
  local write = long_log and record.write or record.head
  local fits_at, charge = algorithm.fits_at, algorithm.charge
  local state = { used = 0, at = 0, extra = 0, free = 0, epoch = '', log = '', far = false }
  local reply, length, index, last_expires, life_ms = {}, 0, 0, nil, nil

  for group = 1, #args, 5 do
    local _, limit, window, capacity, ends = unpack_terms('>BI8I8I8I8', args[group + 1])
    local rule =
      { algorithm = algorithm, limit = limit, window = window, capacity = capacity, ends = ends > 0 and ends }
    local in_period = ends == 0 or now < ends and now >= ends - window
    local cost, times = args[group + 2] + 0, args[group + 4] + 0

    for _ = 1, args[group + 3] + 0 do
      index = index + 1
      local key = keys[index]
      local text = written[key] or stored[index]
      local expires = in_period and read(state, key, text, rule, now)
      if expires then
        local free, passed, wait = state.free, times, 0
        if free == capacity then
          expires = 0 -- a new count gets a new TTL, even if someone removed the last
        end
        if free < times * cost then
          passed = free > 0 and (free - free % cost) / cost or 0
        end
        if passed > 0 then
          if charge then
            charge(state, rule, passed * cost, now)
          end
          free = free - passed * cost
          state.used, state.free = state.used + passed * cost, free
        end
        if passed < times then
          wait = cost > capacity and -1 or fits_at(state, rule, cost) - now
        end
        local life = free < capacity and fits_at(state, rule, capacity) - now or 0

        -- Setting a TTL is the dearest part of a write, so it is made to last for
        -- several. A refusal writes only if a changed rule needs the key for longer.
        local lasts = life == 0 or now + life <= expires
        if passed > 0 or not lasts then
          if not lasts then
            expires = now + life + (algorithm.grows and (3 * life < window and 3 * life or window) or 0)
          end
          if state.far and long_log.update(state, rule, expires, now) then
            written[key] = long_log.read(key)
          else
            local new_text = write(state, rule, expires)
            if not lasts then
              if expires ~= last_expires then
                last_expires, life_ms = expires, string.format('%d', math.ceil((expires - now) / 1000))
              end
              call('PSETEX', key, life_ms, new_text)
            elseif #text == RECORD_SIZE then
              call('SETRANGE', key, '0', new_text)
            else
              call('SET', key, new_text, 'KEEPTTL')
            end
            written[key] = new_text
          end
        end
        reply[length + 1], reply[length + 2] = passed, free > 0 and free or 0
        reply[length + 3], reply[length + 4] = wait, life
        length = length + 4
      else
        reply[length + 1] = in_period and record.obstacle(text) or 'other_period'
        reply[length + 2], length, reply.has_words = now, length + 2, true
      end
    end
  end
  return reply
end
