-- ARGV: token, seconds, and maybe a conversation. Reply: {conversation, position, hash, weight, seconds waited} or nil.
--include clock
--include enqueue
local prefix, now = KEYS[1], clock()
local leases = prefix .. 'leases'
for _, id in ipairs(redis.call('ZRANGEBYSCORE', leases, '-inf', now)) do
  local head = prefix .. 'head:' .. id
  local lapsed = redis.call('HMGET', head, 'due', 'lead', 'next_lead')
  redis.call('ZREM', leases, id)
  if lapsed[1] then
    redis.call('HDEL', head, 'token')
    enqueue(id, lapsed[1], math.max(lapsed[2], lapsed[3]))
  end
end

while true do
  local id = ARGV[3] or redis.call('ZRANGE', prefix .. 'queue', 0, 0)[1]
  if not id or redis.call('ZREM', prefix .. 'queue', id) == 0 then
    return nil
  end
  redis.call('ZREM', prefix .. 'waiting', id)
  local head = prefix .. 'head:' .. id
  local state = redis.call('HMGET', head, 'position', 'hash', 'weight', 'due')
  if state[4] then -- An evicting server may have dropped it.
    redis.call('HSET', head, 'token', ARGV[1], 'next_lead', '0', 'again', '0')
    redis.call('ZADD', leases, now + ARGV[2], id)
    return { id, state[1], state[2], state[3], tostring(math.max(0, now - state[4])) }
  end
end
