-- {conversation, position, hash, weight, updated}, or nil.
local function listing(id)
  local head = redis.call('HMGET', KEYS[1] .. 'head:' .. id, 'position', 'hash', 'weight')
  if head[1] then
    return { id, head[1], head[2], head[3], redis.call('ZSCORE', KEYS[1] .. 'updated', id) or '0' }
  end
end
