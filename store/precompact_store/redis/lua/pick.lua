-- ARGV: conversation, positions. Reply: records.
--include records
local log, records = KEYS[1] .. 'log:' .. ARGV[1], {}
for i = 2, #ARGV do
  add_record(records, log, ARGV[i])
end
return records
