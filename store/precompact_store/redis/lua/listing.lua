-- ARGV: conversation. Reply: its listing or nil.
--include listing
return listing(ARGV[1])
