#!lua flags=no-writes
-- Return a bank's outbox length, open session count, and overdue session ids.
local outbox, open = unpack(KEYS)
return {redis.call('XLEN', outbox), redis.call('ZCARD', open),
        redis.call('ZRANGE', open, '-inf', ARGV[1], 'BYSCORE', 'LIMIT', 0, ARGV[2])}
