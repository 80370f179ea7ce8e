-- The ids of a buyer's later orders, in a sale that cannot ask SQL for them.
--
-- \tp:BUYER       the number of full pages, then the newest ids, each ended by a tab
-- \tp:BUYER \t N  a full page of ids, counted from 1
local store = require('sale.model.store')

local PAGE_BYTES = 400

local order_list = {}

function order_list.add(buyer, id)
  local field = '\tp:' .. buyer
  local newest = store.get(field) or '\0\0\0'
  if #newest > PAGE_BYTES then
    local pages = struct.unpack('<I3', newest) + 1
    store.put(string.format('%s\t%d', field, pages), string.sub(newest, 4))
    newest = struct.pack('<I3', pages)
  end
  store.put(field, newest .. id .. '\t')
end

-- Returns the fields of all of a buyer's later orders, and wants them.
function order_list.fields(buyer)
  local field, fields = '\tp:' .. buyer, {}
  local newest = store.get(field) or '\0\0\0'
  local pages = struct.unpack('<I3', newest)
  for page = 1, pages + 1 do
    local ids = page > pages and string.sub(newest, 4) or store.get(string.format('%s\t%d', field, page))
    for id in string.gmatch(ids, '[^\t]+') do
      fields[#fields + 1] = buyer .. '\t' .. id
      store.want(fields[#fields])
    end
  end
  return fields
end

return order_list
