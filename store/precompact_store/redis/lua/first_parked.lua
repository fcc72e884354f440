-- ARGV: conversation, writer, highest counter. Reply: a body or nil.
--include landmark
--include parked
local lowest = lowest_parked(ARGV[1], ARGV[2], ARGV[3])
return lowest and redis.call('HGET', KEYS[1] .. 'parked_bodies:' .. ARGV[1], lowest)
