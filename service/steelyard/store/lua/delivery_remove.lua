#!lua flags=allow-oom
-- Delete a delivery. An expiring marker prevents a duplicate event from enqueuing it again.
local partitions, queue, records, pending, failed, sent = unpack(KEYS)
local partition, id, marker_ttl_seconds = unpack(ARGV)
redis.call('HDEL', records, id)
for _, key in ipairs({queue, pending, failed}) do redis.call('ZREM', key, id) end
redis.call('SET', sent, 1, 'EX', marker_ttl_seconds)
update_partition_score(partitions, queue, partition)
return 1
