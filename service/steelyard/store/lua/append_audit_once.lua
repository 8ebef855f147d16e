#!lua flags=allow-oom
-- Append an audit entry unless its idempotency key exists.
-- KEYS: stream, idempotency key. ARGV: maximum length, entry, TTL of that key in seconds.
if redis.call('SET', KEYS[2], 1, 'NX', 'EX', ARGV[3]) then
  redis.call('XADD', KEYS[1], 'MAXLEN', '~', ARGV[1], '*', 'entry', ARGV[2])
end
