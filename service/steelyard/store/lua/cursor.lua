-- Compare and set a consumer's outbox cursor from `expected_id` to `new_id`. A script that writes
-- only if this returns true applies each event exactly once.
local function advance_cursor(cursors, consumer, expected_id, new_id)
  if (redis.call('HGET', cursors, consumer) or '0-0') ~= expected_id then return false end
  redis.call('HSET', cursors, consumer, new_id)
  return true
end
