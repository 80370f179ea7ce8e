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

function holds.entry_field(number)
  return string.format('\th:%d', number)
end

function sale.save_holds()
  local entry = sale.new_holds
  if not entry then
    return
  end
  sale.last_holds = sale.last_holds + 1
  if sale.last_deadline == 0 or entry.deadline < sale.last_deadline then
    sale.last_holds = sale.last_holds + 1
    store.put_derived(holds.RUNS, string.format('%s%d,', store.get(holds.RUNS) or '', sale.last_holds))
  end
  sale.last_deadline = entry.deadline
  if sale.next_deadline == 0 or entry.deadline < sale.next_deadline then
    sale.next_deadline = entry.deadline
  end
  store.put(holds.entry_field(sale.last_holds), table.concat(entry, '\n'))
  sale.new_holds = false
end

-- Adds an order's field, or several joined by newlines.
function holds.add(fields, deadline)
  local entry = sale.new_holds
  if entry and deadline == entry.deadline then
    entry[#entry + 1] = fields
  else
    sale.save_holds()
    sale.new_holds = { string.format('%d', deadline), fields, deadline = deadline }
  end
end

return holds
