-- ARGV: seconds, (conversation, token)...
--include clock
--include held
local now = clock()
for i = 2, #ARGV, 2 do
  if is_held(ARGV[i], ARGV[i + 1], now) then
    redis.call('ZADD', KEYS[1] .. 'leases', now + ARGV[1], ARGV[i])
  end
end
