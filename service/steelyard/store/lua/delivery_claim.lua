#!lua flags=allow-oom
-- Lease a partition's first due delivery, by making it due again when the lease ends.
local partitions, queue, records = unpack(KEYS)
local partition, now, lease_end = unpack(ARGV)
local id = redis.call('ZRANGE', queue, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1)[1]
if id then redis.call('ZADD', queue, lease_end, id) end
update_partition_score(partitions, queue, partition)
return id and redis.call('HGET', records, id)
