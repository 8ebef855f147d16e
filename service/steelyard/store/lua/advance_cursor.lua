#!lua flags=allow-oom
-- KEYS: cursors, outbox. ARGV: consumer, expected entry id, new entry id.
if redis.call('EXISTS', KEYS[2]) == 0 then return 0 end
return advance_cursor(KEYS[1], ARGV[1], ARGV[2], ARGV[3]) and 1 or 0
