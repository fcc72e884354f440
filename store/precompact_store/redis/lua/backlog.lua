-- Reply: {waiting, leased, longest wait}.
--include clock
local prefix, now = KEYS[1], clock()
local oldest = tonumber(redis.call('ZRANGE', prefix .. 'waiting', 0, 0, 'WITHSCORES')[2]) or now
local lapsed = redis.call('ZRANGEBYSCORE', prefix .. 'leases', '-inf', now)
for _, id in ipairs(lapsed) do
  oldest = math.min(oldest, redis.call('HGET', prefix .. 'head:' .. id, 'due') or now)
end
return {
  redis.call('ZCARD', prefix .. 'queue') + #lapsed,
  redis.call('ZCARD', prefix .. 'leases') - #lapsed,
  tostring(math.max(0, now - oldest)),
}
