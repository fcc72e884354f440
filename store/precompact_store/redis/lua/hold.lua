-- ARGV: group, holder, seconds, limit (or empty), data. Reply: 1 if it is in the group.
--include clock
local group, data = KEYS[1] .. 'group:' .. ARGV[1], KEYS[1] .. 'holders:' .. ARGV[1]
local holder, limit, now = ARGV[2], tonumber(ARGV[4]), clock()
for _, lapsed in ipairs(redis.call('ZRANGEBYSCORE', group, '-inf', now)) do
  redis.call('ZREM', group, lapsed)
  redis.call('HDEL', data, lapsed)
end
local others = redis.call('ZCARD', group) - (redis.call('ZSCORE', group, holder) and 1 or 0)
if limit and others >= limit then
  return 0
end
redis.call('ZADD', group, now + ARGV[3], holder)
redis.call('HSET', data, holder, ARGV[5])
-- The group goes with its last holder.
local last = string.format('%d', math.ceil(redis.call('ZRANGE', group, -1, -1, 'WITHSCORES')[2] * 1000))
redis.call('PEXPIREAT', group, last)
redis.call('PEXPIREAT', data, last)
return 1
