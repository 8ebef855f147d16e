#!lua flags=allow-oom
-- Record a deletion in progress, even at maxmemory. KEYS: deletions. ARGV: id, record.
return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
