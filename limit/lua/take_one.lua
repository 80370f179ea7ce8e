-- Decides a batch of takes that each have one rule of this algorithm, no log and
-- no id. It has the keys of at_home.lua, the arguments of batch.lua and the reply
-- of decide.lua. This is the usual case, and it is faster for keeping each count
-- in local variables rather than in a table until all rules have agreed.
local record, binary = require('limit.record'), require('limit.binary')

return function(algorithm, keys, args, now)
  local call, pack, unpack_text = redis.call, binary.pack, binary.unpack
  local FORMAT, SIZE, VERSION, KIND = record.FORMAT, record.SIZE, record.VERSION, algorithm.kind
  local advance, fits_at, grows = algorithm.advance, algorithm.fits_at, algorithm.grows
  local stored, written = call('MGET', unpack(keys)), {}
  local reply, length, done, last_expires, life_ms = {}, 0, 0, nil, nil

  for group = 1, #args, 5 do
    local rule = args[group + 1] -- FCALL passes a table
    if type(rule) == 'string' then
      local _, limit, window, capacity, ends = unpack_text('>BI8I8I8I8', rule)
      rule = { algorithm = algorithm, limit = limit, window = window, capacity = capacity, ends = ends > 0 and ends }
    end
    local window, capacity, ends = rule.window, rule.capacity, rule.ends
    local in_period = not ends or now < ends and now >= ends - window
    local cost, count, times = args[group + 2] + 0, args[group + 3] + 0, args[group + 4] + 0

    for index = done + 1, done + count do
      local key = keys[index]
      local text = written[key] or stored[index]
      local version, kind, used, at, extra, expires, free, epoch
      if text and #text == SIZE then
        version, kind, used, at, extra, expires = unpack_text(FORMAT, text)
      end
      if not text then
        used, at, extra, expires, free = 0, now, 0, 0, capacity
      elseif version == VERSION and kind == KIND then
        used, at, extra, free = advance(rule, now, used, at, extra)
      else
        local state = {}
        expires = record.read(state, key, text, rule, now)
        used, at, extra, free, epoch = state.used, state.at, state.extra, state.free, state.epoch
      end

      if expires and in_period then
        local passed, wait = times, 0
        if free == capacity then
          expires = 0 -- a new count gets a new TTL, even if someone removed the last
        end
        if free < times * cost then
          passed = free > 0 and (free - free % cost) / cost or 0
        end
        used, free = used + passed * cost, free - passed * cost
        if passed < times then
          wait = cost > capacity and -1 or fits_at(rule, cost, used, at, extra) - now
        end
        local life = free < capacity and fits_at(rule, capacity, used, at, extra) - now or 0

        -- Setting a TTL is the dearest part of a write, so it is made to last for
        -- several. A refusal writes only if a changed rule needs the key for longer.
        local lasts = life == 0 or now + life <= expires
        if passed > 0 or not lasts then
          if not lasts then
            expires = now + life + (grows and (3 * life < window and 3 * life or window) or 0)
          end
          local new_text = pack(FORMAT, VERSION, KIND, used, at, extra, expires)
          if epoch then
            new_text = new_text .. epoch
          end
          if not lasts then
            if expires ~= last_expires then
              last_expires, life_ms = expires, string.format('%d', math.ceil((expires - now) / 1000))
            end
            call('PSETEX', key, life_ms, new_text)
          elseif #text == SIZE then
            call('SETRANGE', key, '0', new_text)
          else
            call('SET', key, new_text, 'KEEPTTL')
          end
          written[key] = new_text
        end
        reply[length + 1] = passed
        reply[length + 2] = free > 0 and free or 0
        reply[length + 3] = wait
        reply[length + 4] = life
        length = length + 4
      else
        reply[length + 1] = in_period and record.obstacle(text) or 'other_period'
        reply[length + 2], length, reply.has_words = now, length + 2, true
      end
    end
    done = done + count
  end
  return reply
end
