-- ARGV: first and last rank, from the most recently updated. Reply: listings.
--include listing
local listings = {}
for _, id in ipairs(redis.call('ZRANGE', KEYS[1] .. 'updated', ARGV[1], ARGV[2], 'REV')) do
  listings[#listings + 1] = listing(id)
end
return listings
