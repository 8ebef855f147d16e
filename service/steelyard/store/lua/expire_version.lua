#!lua flags=allow-oom
-- End the retention of version ARGV[1]. Returns 1 if that removed it.
local superseded, leases = unpack(KEYS, 7, 8)
local version = ARGV[1]
if redis.call('ZREM', superseded, version) == 0 then return 0 end
-- Expired leases take over the chunks that would be freed, so that this script stays short.
visit_links(redis.call('HGET', versions, version), function(digest)
  if redis.call('HGET', refs, digest) == '1' and redis.call('ZADD', leases, 0, digest) == 1 then
    retain_blob(digest)
  end
end)
release_version(version)
return 1 - redis.call('HEXISTS', versions, version)
