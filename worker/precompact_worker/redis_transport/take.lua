-- KEYS: the queue, its unacked items by tag, their deadlines. ARGV: a new tag, seconds until redelivery.
-- Puts overdue items back at the front, and takes the first. Reply: the item or nil.
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
for _, tag in ipairs(redis.call('ZREVRANGEBYSCORE', KEYS[3], now, '-inf')) do
  local overdue = redis.call('HGET', KEYS[2], tag)
  redis.call('ZREM', KEYS[3], tag)
  redis.call('HDEL', KEYS[2], tag)
  if overdue then
    redis.call('RPUSH', KEYS[1], overdue)
  end
end
local item = redis.call('RPOP', KEYS[1])
if item then
  redis.call('HSET', KEYS[2], ARGV[1], item)
  redis.call('ZADD', KEYS[3], now + ARGV[2], ARGV[1])
end
return item
