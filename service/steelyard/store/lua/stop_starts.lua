#!lua flags=allow-oom
-- Close a test to new sessions. If ARGV[2] is 1, only if it has none. KEYS: bank, test sessions.
if ARGV[2] == '1' and redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
redis.call('HDEL', KEYS[1], 'test:' .. ARGV[1])
return 1
