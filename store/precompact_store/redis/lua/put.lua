-- ARGV: conversation, slot, data, expected version, position, hash, versions to keep (or empty),
--   the lease's conversation and token (or both empty), (tally, amount)... Reply: 1 if written.
--include clock
--include held
--include on_log
--include tallies
local id, name, expected, keep, token = ARGV[1], ARGV[2], ARGV[4], tonumber(ARGV[7]), ARGV[9]
local head, slots = KEYS[1] .. 'head:' .. id, KEYS[1] .. 'slots:' .. id
local state = redis.call('HMGET', head, 'position', 's:' .. name)
if not state[1] or (state[2] or '0') ~= expected or not is_on_log(KEYS[1] .. 'log:' .. id, ARGV[5], ARGV[6]) then
  return 0
end
if token ~= '' and not is_held(ARGV[8], token, clock()) then
  return 0
end

local version = expected + 1
redis.call('HSET', slots, version .. ':' .. name, ARGV[3])
redis.call('HSET', head, 's:' .. name, version)
if keep then
  local old = version - math.max(keep, 1)
  while redis.call('HDEL', slots, old .. ':' .. name) == 1 do
    old = old - 1
  end
end
add_to_tallies(10)
return 1
