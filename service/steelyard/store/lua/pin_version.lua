#!lua flags=allow-oom
-- Pin a bank version for a test design. ARGV: holder, version ('' to unpin).
local holder, version = 'pin:' .. ARGV[1], ARGV[2]
local pinned_version = redis.call('HGET', bank, holder)
if version == '' then
  redis.call('HDEL', bank, holder)
else
  if redis.call('HEXISTS', versions, version) == 0 then return 0 end
  redis.call('HINCRBY', uses, version, 1)
  redis.call('HSET', bank, holder, version)
end
if pinned_version then release_version(pinned_version) end
return 1
