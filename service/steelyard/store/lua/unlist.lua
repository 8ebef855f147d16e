#!lua flags=allow-oom
-- Remove a name from a directory if its entry is unchanged. KEYS: directory. ARGV: name, entry.
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
return redis.call('HDEL', KEYS[1], ARGV[1])
