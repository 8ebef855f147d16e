#!lua flags=allow-oom
-- Remove a CAT section, and the shared definition if this was its last section.
local removed = redis.call('HDEL', KEYS[1], ARGV[1])
if redis.call('HLEN', KEYS[1]) == 1 then redis.call('UNLINK', KEYS[1]) end
return removed
