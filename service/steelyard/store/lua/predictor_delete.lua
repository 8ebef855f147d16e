#!lua flags=allow-oom
-- Remove a predictor with all its models. KEYS: directory, models. ARGV: name.
redis.call('UNLINK', KEYS[2])
return redis.call('HDEL', KEYS[1], ARGV[1])
