-- Expires some overdue holds, at most once in a call.
local holds = require('sale.holds')
local orders = require('sale.orders')
local sale = require('sale.sale')
local store = require('sale.store')

-- Whole entries are taken until they hold this many orders.
local STEP = 64

-- Takes a run's overdue entries into fields, and returns its next one unless it has ended.
local function advance(number, fields)
  while true do
    local entry = store.get(holds.entry_field(number))
    if not entry then
      if number > sale.last_holds then
        sale.last_deadline = 0
      end
      return nil
    end
    local deadline = string.match(entry, '^%d+') + 0
    if deadline > sale.now or #fields >= STEP then
      return number, deadline
    end
    for field in string.gmatch(entry, '\n([^\n]+)') do
      fields[#fields + 1] = field
      store.want(field)
    end
    store.delete(holds.entry_field(number))
    number = number + 1
  end
end

return function()
  if sale.swept then
    return
  end
  sale.swept, sale.next_deadline = true, 0
  local fields, runs = {}, {}
  for first in string.gmatch(store.get(holds.RUNS), '%d+') do
    local number, deadline = advance(first + 0, fields)
    if number then
      runs[#runs + 1] = string.format('%d,', number)
      if sale.next_deadline == 0 or deadline < sale.next_deadline then
        sale.next_deadline = deadline
      end
    end
  end
  store.put_derived(holds.RUNS, table.concat(runs))

  for _, field in ipairs(fields) do
    if string.sub(store.get(field), 1, 1) == 'h' then
      orders.current(orders.at(string.match(field, '^[^\t]+'), field))
    end
  end
end
