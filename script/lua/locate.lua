-- Returns the line of the user's script that is running or, if it has ended,
-- the line of its last return.
--
-- Redis hides the debug library, but error() tells the position of any level.
-- A tail call leaves no level behind, so the script notes those lines itself.
local ended, lines_above, last_line, return_line, tail_call_line = ...
if ended then
  return return_line
end
for level = 3, 24 do
  local _, position = pcall(error, '', level)
  local line = tonumber(string.match(position, ':(%d+):'))
  if line and line > lines_above and line <= lines_above + last_line then
    return line - lines_above
  end
end
return tail_call_line
