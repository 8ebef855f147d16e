#!lua flags=allow-oom
-- Extend the lease of a job that has `expected_status`. Returns the status before the call.
local expected_status, status, lease_seconds, progress = unpack(ARGV)
local current_status = redis.call('HGET', KEYS[1], 'status')
if current_status == expected_status then
  redis.call('HSET', KEYS[1], 'status', status, 'lease', redis.call('TIME')[1] + lease_seconds)
  if progress ~= '' then redis.call('HSET', KEYS[1], 'progress', progress) end
end
return current_status
