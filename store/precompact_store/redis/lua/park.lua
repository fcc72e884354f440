-- ARGV: conversation, writer, counter, body.
--include clock
--include landmark
--include parked
local id, member = ARGV[1], landmark(ARGV[2], ARGV[3])
local bodies = KEYS[1] .. 'parked_bodies:' .. id
if redis.call('HSETNX', bodies, member, ARGV[4]) == 1 then
  redis.call('HSET', bodies, 't' .. member, clock())
  redis.call('ZADD', KEYS[1] .. 'parked:' .. id, '0', member)
  list_stall(id, ARGV[2])
end
