-- Needs the landmark helper. 'parked:' orders a conversation's events, 'parked_bodies:' holds each one's
-- body and time, and 'stalls' lists each writer and conversation by the time of its lowest event.
local function lowest_parked(id, writer, through)
  local from, to = '[' .. landmark(writer, 0), '[' .. landmark(writer, math.min(through or 1e15, 1e15 - 1))
  return redis.call('ZRANGEBYLEX', KEYS[1] .. 'parked:' .. id, from, to, 'LIMIT', 0, 1)[1]
end

local function list_stall(id, writer)
  local lowest, stall = lowest_parked(id, writer), #writer .. ':' .. writer .. id
  if lowest then
    local since = redis.call('HGET', KEYS[1] .. 'parked_bodies:' .. id, 't' .. lowest)
    redis.call('ZADD', KEYS[1] .. 'stalls', since or 0, stall)
  else
    redis.call('ZREM', KEYS[1] .. 'stalls', stall)
  end
end
