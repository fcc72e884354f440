-- ARGV: conversation, the time that it must be idle since (or empty). Reply: 1 if deleted.
local prefix, id, idle_since = KEYS[1], ARGV[1], tonumber(ARGV[2])
local updated = tonumber(redis.call('ZSCORE', prefix .. 'updated', id))
local parked = redis.call('ZRANGE', prefix .. 'parked:' .. id, 0, -1)
if idle_since and (parked[1] or updated and updated > idle_since) then
  return 0
end
for _, member in ipairs(parked) do
  redis.call('ZREM', prefix .. 'stalls', member:sub(1, -16) .. id)
end
local removed = 0
for _, kind in ipairs({ 'head:', 'log:', 'writers:', 'landmarks:', 'payloads:', 'slots:', 'parked:', 'parked_bodies:' }) do
  removed = removed + redis.call('UNLINK', prefix .. kind .. id)
end
for _, set in ipairs({ 'updated', 'queue', 'waiting', 'leases' }) do
  removed = removed + redis.call('ZREM', prefix .. set, id)
end
if removed == 0 then
  return 0
end
redis.call('HINCRBY', prefix .. 'store', 'deletions', 1)
return 1
