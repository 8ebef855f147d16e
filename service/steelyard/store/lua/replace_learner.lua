#!lua
-- Replace a learner's entries, unless one was appended or the log deleted since they were read.
local log, checkpoints = unpack(KEYS)
if redis.call('LLEN', log) ~= tonumber(ARGV[1]) then return 0 end
redis.call('DEL', log, checkpoints)
for index = 2, #ARGV do redis.call('RPUSH', log, ARGV[index]) end
return 1
