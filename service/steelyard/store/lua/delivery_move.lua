#!lua flags=allow-oom
-- Compare and set a delivery. A `due` of '' marks it as failed.
local partitions, queue, records, pending, failed = unpack(KEYS)
local partition, id, old, new, created, due = unpack(ARGV)
if redis.call('HGET', records, id) ~= old then return 0 end
redis.call('HSET', records, id, new)
if due == '' then
  redis.call('ZREM', queue, id)
  redis.call('ZREM', pending, id)
  redis.call('ZADD', failed, created, id)
else
  redis.call('ZREM', failed, id)
  redis.call('ZADD', pending, created, id)
  redis.call('ZADD', queue, due, id)
end
update_partition_score(partitions, queue, partition)
return 1
