local function is_held(id, token, now)
  return redis.call('HGET', KEYS[1] .. 'head:' .. id, 'token') == token
    and (tonumber(redis.call('ZSCORE', KEYS[1] .. 'leases', id)) or 0) > now
end
