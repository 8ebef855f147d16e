#!lua flags=allow-oom
-- Append an audit entry, even at maxmemory: its change is committed, and the stream is capped.
-- KEYS: stream. ARGV: maximum length, entry.
return redis.call('XADD', KEYS[1], 'MAXLEN', '~', ARGV[1], '*', 'entry', ARGV[2])
