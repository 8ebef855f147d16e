#!lua
-- Enqueue a delivery, unless it is pending, failed or recently sent.
local partitions, queue, records, pending, _, sent = unpack(KEYS)
local partition, id, record, now = unpack(ARGV)
if redis.call('EXISTS', sent) == 1 or redis.call('HSETNX', records, id, record) == 0 then
  return 0
end
redis.call('ZADD', pending, now, id)
redis.call('ZADD', queue, now, id)
update_partition_score(partitions, queue, partition)
return 1
