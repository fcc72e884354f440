-- ARGV: group, holder.
redis.call('ZREM', KEYS[1] .. 'group:' .. ARGV[1], ARGV[2])
redis.call('HDEL', KEYS[1] .. 'holders:' .. ARGV[1], ARGV[2])
