-- Every operation returns one of these, and then a record, a number or a refusal.
local answers = { REFUSED = 0, DONE = 1, REPLAYED = 2 }

return answers
