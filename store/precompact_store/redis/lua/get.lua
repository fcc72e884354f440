-- ARGV: conversation, slot, version (empty for the newest). Reply: {version, data} or nil.
local id, name, version = ARGV[1], ARGV[2], ARGV[3]
if version == '' then
  version = redis.call('HGET', KEYS[1] .. 'head:' .. id, 's:' .. name) or '0'
end
local data = redis.call('HGET', KEYS[1] .. 'slots:' .. id, version .. ':' .. name)
return data and { tonumber(version), data }
