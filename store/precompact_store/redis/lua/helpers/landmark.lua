-- A member of a conversation's landmarks. Those of one index sort together, by position.
local function landmark(index, position)
  return #index .. ':' .. index .. string.format('%015d', position)
end
