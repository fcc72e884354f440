-- Adds the pairs of name and amount that start at ARGV[first].
local function add_to_tallies(first)
  for i = first, #ARGV, 2 do
    redis.call('HINCRBYFLOAT', KEYS[1] .. 'tallies', ARGV[i], ARGV[i + 1])
  end
end
