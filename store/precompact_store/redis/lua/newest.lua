-- ARGV: conversation, slot. Reply: its newest {version, data}, or nil.
local id, name = ARGV[1], ARGV[2]
local version = redis.call('HGET', KEYS[1] .. 'head:' .. id, 's:' .. name) or '0'
local data = redis.call('HGET', KEYS[1] .. 'slots:' .. id, version .. ':' .. name)
return data and { tonumber(version), data }
