#!lua
-- Compare and set a predictor's entry, adding one model and deleting others atomically.
-- KEYS: directory, models. ARGV: name, expected entry, new entry, digest, model, digests to delete.
local stored = redis.call('HGET', KEYS[1], ARGV[1]) or ''
-- A command is sent again when its connection fails, and must not add a second version.
if stored == ARGV[3] then return 1 end
if stored ~= ARGV[2] then return 0 end
for index = 6, #ARGV do
  redis.call('HDEL', KEYS[2], ARGV[index])
end
redis.call('HSET', KEYS[2], ARGV[4], ARGV[5])
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1
