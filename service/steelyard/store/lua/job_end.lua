#!lua flags=allow-oom
-- Set a job's final status. Later calls have no effect.
local job, payload, report, tenant_open, open = unpack(KEYS)
local id, status, result, job_error, html, retention_seconds, only_if_lapsed = unpack(ARGV)
if redis.call('SISMEMBER', open, id) == 0 then return end
local now = tonumber(redis.call('TIME')[1])
if only_if_lapsed == '1' and tonumber(redis.call('HGET', job, 'lease')) >= now then return end

redis.call('HSET', job, 'status', status, 'result', result, 'error', job_error)
if status == 'finished' then redis.call('HSET', job, 'progress', 1) end
if html ~= '' then
  redis.call('HSET', job, 'report', 1)
  redis.call('SET', report, html, 'EX', retention_seconds)
end
redis.call('EXPIRE', job, retention_seconds)
redis.call('DEL', payload)
redis.call('SREM', tenant_open, id)
redis.call('SREM', open, id)
