local function enqueue(id, due, lead)
  redis.call('HSET', KEYS[1] .. 'head:' .. id, 'due', due, 'lead', lead)
  redis.call('ZADD', KEYS[1] .. 'queue', due - lead, id)
  redis.call('ZADD', KEYS[1] .. 'waiting', due, id)
end
