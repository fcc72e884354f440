-- Adds {position, hash, body} to a list, if the log has that position.
local function add_record(records, log, position)
  local found = redis.call('HMGET', log, 'h' .. position, position)
  if found[1] then
    records[#records + 1] = { tonumber(position), found[1], found[2] }
  end
end
