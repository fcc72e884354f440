-- ARGV: conversation, token, mark (empty for infinite), again. Reply: 1 if it is due again.
--include clock
--include enqueue
--include held
local id, mark, now = ARGV[1], ARGV[3], clock()
if not is_held(id, ARGV[2], now) then
  return 0
end
local head = KEYS[1] .. 'head:' .. id
local state = redis.call('HMGET', head, 'weight', 'next_lead', 'again')
redis.call('ZREM', KEYS[1] .. 'leases', id)
redis.call('HDEL', head, 'token', 'due', 'lead', 'next_lead', 'again', 'mark')
if mark ~= '' then
  redis.call('HSET', head, 'mark', mark)
end
if ARGV[4] == '1' or state[3] == '1' or tonumber(state[1]) >= (tonumber(mark) or math.huge) then
  enqueue(id, now, state[2])
  return 1
end
return 0
