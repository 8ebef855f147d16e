#!lua flags=allow-oom
-- Return a running job to the queued state. Returns 0 once it has been retried ARGV[1] times.
local job, max_retries, only_if_lapsed = KEYS[1], tonumber(ARGV[1]), ARGV[2] == '1'
local status, lease = unpack(redis.call('HMGET', job, 'status', 'lease'))
if status ~= 'running' then return 1 end
local now = tonumber(redis.call('TIME')[1])
if only_if_lapsed and tonumber(lease) >= now then return 1 end
local retries = redis.call('HINCRBY', job, 'retries', 1)
if retries > max_retries then return 0 end
-- The sweep enqueues a queued job once its lease has expired, so this is an exponential backoff.
redis.call('HSET', job, 'status', 'queued', 'lease', now + 4 ^ (retries - 1))
return 1
