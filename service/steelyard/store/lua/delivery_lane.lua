-- Set a partition's score in `partitions` to the due time of its first delivery.
local function update_partition_score(partitions, queue, partition)
  local first_due = redis.call('ZRANGE', queue, 0, 0, 'WITHSCORES')[2]
  if first_due then
    redis.call('ZADD', partitions, first_due, partition)
  else
    redis.call('ZREM', partitions, partition)
  end
end
