#!lua
-- Add a version if the newest is still the one that was edited.
-- KEYS[7..10]: see below. After the named ARGV come the digest, body and links of each blob.
local withdrawn, superseded, corrections, side_effects = unpack(KEYS, 7, 10)
local manifest, now, withdrawals, corrected_serial, side_effect, source_version = unpack(ARGV, 2, 7)
local version = tonumber(ARGV[1])
if redis.call('HGET', versions, version) == manifest then return 1 end
if redis.call('HEXISTS', bank, 'deleting') == 1 then return 0 end
if tonumber(redis.call('HGET', bank, 'version') or 0) ~= version - 1 then return 0 end
-- A restore sends no blobs that its source version holds.
if source_version ~= '' and redis.call('HEXISTS', versions, source_version) == 0 then return 0 end

for index = 8, #ARGV, 3 do store_blob(unpack(ARGV, index, index + 2)) end
retain_blob(manifest)
redis.call('HSET', versions, version, manifest)
redis.call('HSET', bank, 'version', version, 'manifest', manifest)
if withdrawals ~= '' then redis.call('APPEND', withdrawn, withdrawals) end
if corrected_serial ~= '' then redis.call('ZADD', corrections, version, corrected_serial) end
redis.call('HSET', side_effects, version, side_effect)
if version > 1 then
  -- The retention period counts as one use, which expire_version.lua ends.
  redis.call('HINCRBY', uses, version - 1, 1)
  redis.call('ZADD', superseded, now, version - 1)
end
delete_version_if_unused(version - 2)
return 1
