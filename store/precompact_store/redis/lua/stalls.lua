-- Reply: {conversation, writer, lowest counter, seconds waited} for each stall.
--include clock
--include landmark
--include parked
local reply, now = {}, clock()
local stalls = redis.call('ZRANGE', KEYS[1] .. 'stalls', 0, -1, 'WITHSCORES')
for i = 1, #stalls, 2 do
  local length, rest = stalls[i]:match('^(%d+):(.*)$')
  local writer, id = rest:sub(1, length), rest:sub(length + 1)
  local lowest = lowest_parked(id, writer)
  if lowest then
    reply[#reply + 1] = { id, writer, tonumber(lowest:sub(-15)), tostring(math.max(0, now - stalls[i + 1])) }
  end
end
return reply
