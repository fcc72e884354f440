-- ARGV: conversation, the time that it must be idle since (or empty). Reply: 1 if deleted.
local prefix, id, idle_since = KEYS[1], ARGV[1], tonumber(ARGV[2])
local updated = tonumber(redis.call('ZSCORE', prefix .. 'updated', id))
if idle_since and updated and updated > idle_since then
  return 0
end
local removed = 0
for _, kind in ipairs({ 'head:', 'log:', 'writers:', 'landmarks:', 'payloads:', 'slots:' }) do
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
