-- ARGV: group. Reply: holder, data, holder, data...
--include clock
local reply, after_now = {}, string.format('(%.6f', clock())
for _, holder in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1] .. 'group:' .. ARGV[1], after_now, '+inf')) do
  reply[#reply + 1] = holder
  reply[#reply + 1] = redis.call('HGET', KEYS[1] .. 'holders:' .. ARGV[1], holder) or ''
end
return reply
