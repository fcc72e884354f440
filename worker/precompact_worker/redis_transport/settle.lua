-- KEYS: as in take.lua. ARGV: a tag, and 1 to put its item back at the front or 0 to let it go.
local item = ARGV[2] == '1' and redis.call('HGET', KEYS[2], ARGV[1])
redis.call('ZREM', KEYS[3], ARGV[1])
redis.call('HDEL', KEYS[2], ARGV[1])
if item then
  redis.call('RPUSH', KEYS[1], item)
end
