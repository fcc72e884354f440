-- ARGV: conversation, first, last. Reply: records.
--include records
local length = tonumber(redis.call('HGET', KEYS[1] .. 'head:' .. ARGV[1], 'position')) or 0
local log, records = KEYS[1] .. 'log:' .. ARGV[1], {}
for position = math.max(ARGV[2], 1), math.min(ARGV[3], length) do
  add_record(records, log, position)
end
return records
