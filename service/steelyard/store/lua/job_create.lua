-- Record a queued job, unless its tenant has too many open. Returns 1, or 0 if rejected.
local job, payload, tenant_jobs, tenant_open, open = unpack(KEYS)
local id, tenant, kind, max_open, lease_seconds, retention_seconds, subject = unpack(ARGV)
if redis.call('EXISTS', job) == 1 then
  -- A repeated call has written the payload again, with an expiry.
  if redis.call('SISMEMBER', open, id) == 1 then redis.call('PERSIST', payload) end
  return 1
end
if max_open ~= '' and redis.call('SCARD', tenant_open) >= tonumber(max_open) then
  redis.call('UNLINK', payload)
  return 0
end

local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('HSET', job, 'format', 1, 'tenant', tenant, 'kind', kind, 'subject', subject,
  'status', 'queued', 'progress', 0, 'created', now, 'lease', now + lease_seconds)
redis.call('PERSIST', payload)
redis.call('ZREMRANGEBYSCORE', tenant_jobs, '-inf', now - retention_seconds)
redis.call('ZADD', tenant_jobs, now, id)
redis.call('SADD', tenant_open, id)
redis.call('SADD', open, id)
return 1
