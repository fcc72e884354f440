-- ARGV: conversation, the cursor's position and hash (both empty for none), most records to report,
--   number of watched slots, their fields. To write, there follow: format version, mark, urgent, lead,
--   feed length, and for each event: writer, counter, body, weight, landmark, notice,
--   number of payloads, (digest, data)...
-- Reply: 'deleted', 'behind', or {position and hash before the append, missed records or nil,
--   versions, each event's hash or nil, wake}.
--
-- Redis refuses a script for lack of memory, or on a replica, only at its first write. So an append
-- is whole or absent, and reads go on.
local prefix, id, seen, seen_hash = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local head, log = prefix .. 'head:' .. id, prefix .. 'log:' .. id
local watched = tonumber(ARGV[5])
local at = 6 + watched
local writes = ARGV[at] ~= nil

local fields = writes and { 'position', 'hash', 'weight', 'mark', 'lead', 'token' } or { 'position', 'hash' }
local fixed = #fields
for i = 1, watched do
  fields[fixed + i] = ARGV[5 + i]
end
local state = redis.call('HMGET', head, unpack(fields))
local position, hash = tonumber(state[1]) or 0, state[2] or ''
local versions = {}
for i = 1, watched do
  versions[i] = tonumber(state[fixed + i]) or 0
end

local missed = seen ~= '' and {}
if missed and (seen ~= state[1] or seen_hash ~= hash) then
--include on_log
--include records
  if not is_on_log(log, seen, seen_hash) then
    -- The docs on storage give the rule, under "Deleted or lost".
    local store = redis.call('HMGET', prefix .. 'store', 'identity', 'deletions')
    local since = tonumber(position > 0 and hash:match('%.(%d+)%.') or store[2]) or 0
    local seen_in, born = seen_hash:match('^(%x+)%.(%d+)%.')
    return seen_in == store[1] and tonumber(born) < since and 'deleted' or 'behind'
  end
  if position - seen > tonumber(ARGV[4]) then
    missed = false
  else
    for next_position = seen + 1, position do
      add_record(missed, log, next_position)
    end
  end
end

local placed = {}
local reply = { position, hash, missed, versions, placed, 0 }
if not writes then
  return reply
end

--include clock
--include enqueue
--include landmark
local now = clock()
local format, new_mark, urgent, lead = ARGV[at], ARGV[at + 1], ARGV[at + 2] == '1', tonumber(ARGV[at + 3])
local weight, writers, origin = tonumber(state[3]) or 0, prefix .. 'writers:' .. id, hash:sub(1, -17)
local feed_length = ARGV[at + 4]
at = at + 5
while ARGV[at] do
  local writer, counter, index = ARGV[at], ARGV[at + 1], ARGV[at + 4]
  local next_event = at + 7 + 2 * ARGV[at + 6]
  local is_new = tonumber(counter) > (tonumber(redis.call('HGET', writers, writer)) or 0)
  if is_new then
    if position == 0 then
      local store = prefix .. 'store'
      redis.call('HSETNX', store, 'identity', redis.sha1hex(string.format('%.6f', now) .. writer):sub(1, 8))
      redis.call('HSETNX', store, 'format', format)
      local found = redis.call('HMGET', store, 'identity', 'deletions')
      origin = found[1] .. '.' .. (found[2] or 0) .. '.'
    end
    position, weight = position + 1, weight + ARGV[at + 3]
    hash = origin .. redis.sha1hex(hash:sub(-16) .. ':' .. writer .. ':' .. counter):sub(1, 16)
    local field = string.format('%d', position)
    redis.call('HSET', log, field, ARGV[at + 2], 'h' .. field, hash)
    redis.call('HSET', writers, writer, counter)
    if index ~= '' then
      redis.call('ZADD', prefix .. 'landmarks:' .. id, '0', landmark(index, position))
    end
    if ARGV[at + 5] ~= '' then
      redis.call('XADD', prefix .. 'feed', 'MAXLEN', '~', feed_length, '*', 'notice', ARGV[at + 5])
    end
    for i = at + 7, next_event - 1, 2 do
      redis.call('HSETNX', prefix .. 'payloads:' .. id, ARGV[i], ARGV[i + 1])
    end
  end
  placed[#placed + 1] = is_new and hash
  at = next_event
end
if position == 0 then
  return reply
elseif position > reply[1] then
  redis.call('HSET', head, 'position', position, 'hash', hash, 'weight', weight)
  redis.call('ZADD', prefix .. 'updated', now, id)
end

local mark = tonumber(state[4]) or math.huge
if new_mark ~= '' and tonumber(new_mark) < mark then
  mark = tonumber(new_mark)
  redis.call('HSET', head, 'mark', new_mark)
end
if state[6] then
  if lead > tonumber(redis.call('HGET', head, 'next_lead')) then
    redis.call('HSET', head, 'next_lead', lead)
  end
  if urgent or new_mark ~= '' then
    redis.call('HSET', head, 'again', '1')
  end
elseif state[5] then
  if lead > tonumber(state[5]) then
    enqueue(id, redis.call('HGET', head, 'due'), lead)
  end
elseif urgent or weight >= mark then
  enqueue(id, now, lead)
  reply[6] = 1
end
return reply
