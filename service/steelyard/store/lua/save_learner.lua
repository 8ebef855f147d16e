#!lua
-- Save a checkpoint, unless the log that it summarizes has been deleted since it was read.
local log, checkpoints = unpack(KEYS)
local constants_key, checkpoint, response_count, last_entry = unpack(ARGV)
if redis.call('LINDEX', log, response_count - 1) ~= last_entry then return 0 end
return redis.call('HSET', checkpoints, constants_key, checkpoint,
                  constants_key .. ':answers', response_count)
