-- The queue of holds. Those made in one call share a deadline and an entry.
--
-- \th:N   deadline \n order field \n order field ...
-- \truns  the next entry of each run, joined by commas
--
-- A run is consecutive entries whose deadlines do not fall; a missing number ends
-- it. A new one starts only when the hold time is shortened or the clock steps
-- back, so adding a hold reads nothing and costs the same at any size.
local sale = require('sale.sale')
local store = require('sale.store')

local holds = { RUNS = '\truns', entry_field = false, add = false }

local entry, size, entry_deadline = nil, 0, 0

function holds.entry_field(number)
  return string.format('\th:%d', number)
end

function sale.save_holds()
  if not entry then
    return
  end
  sale.last_holds = sale.last_holds + 1
  if sale.last_deadline == 0 or entry_deadline < sale.last_deadline then
    sale.last_holds = sale.last_holds + 1
    store.put_derived(holds.RUNS, string.format('%s%d,', store.get(holds.RUNS) or '', sale.last_holds))
  end
  sale.last_deadline = entry_deadline
  if sale.next_deadline == 0 or entry_deadline < sale.next_deadline then
    sale.next_deadline = entry_deadline
  end
  store.put(holds.entry_field(sale.last_holds), table.concat(entry, '\n'))
  entry = nil
end

-- Adds an order's field, or several joined by newlines.
function holds.add(fields, deadline)
  if deadline ~= entry_deadline then
    sale.save_holds()
    entry, size, entry_deadline = { string.format('%d', deadline), nil }, 1, deadline
  end
  size = size + 1
  entry[size] = fields
end

return holds
