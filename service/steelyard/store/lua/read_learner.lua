-- Return a learner's entries after the first `cached_count`, if the last of those is `last_entry`.
-- Otherwise, or if the checkpoint is newer, return the checkpoint and the entries after it.
local log, checkpoints = unpack(KEYS)
local constants_key, cached_count, last_entry = ARGV[1], tonumber(ARGV[2]), ARGV[3]
local checkpoint_length = tonumber(redis.call('HGET', checkpoints, constants_key .. ':answers')) or 0
if cached_count >= checkpoint_length
    and redis.call('LINDEX', log, cached_count - 1) == last_entry then
  return {1, checkpoint_length, '', redis.call('LRANGE', log, cached_count, -1)}
end
return {0, checkpoint_length, redis.call('HGET', checkpoints, constants_key) or '',
        redis.call('LRANGE', log, checkpoint_length, -1)}
