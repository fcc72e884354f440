-- ARGV: conversation, writer, counter.
--include landmark
--include parked
local id, member = ARGV[1], landmark(ARGV[2], ARGV[3])
redis.call('ZREM', KEYS[1] .. 'parked:' .. id, member)
redis.call('HDEL', KEYS[1] .. 'parked_bodies:' .. id, member, 't' .. member)
list_stall(id, ARGV[2])
