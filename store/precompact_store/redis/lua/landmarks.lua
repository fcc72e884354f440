-- ARGV: conversation, index, position to start after. Reply: records.
--include records
--include landmark
local log, records, last = KEYS[1] .. 'log:' .. ARGV[1], {}, 1e15 - 1
local from, to = '(' .. landmark(ARGV[2], math.min(ARGV[3], last)), '[' .. landmark(ARGV[2], last)
for _, member in ipairs(redis.call('ZRANGEBYLEX', KEYS[1] .. 'landmarks:' .. ARGV[1], from, to)) do
  add_record(records, log, tonumber(member:sub(-15)))
end
return records
