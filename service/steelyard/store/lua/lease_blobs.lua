#!lua
-- Store one batch of a large version's blobs, each referenced by a lease until the version is saved.
-- KEYS[7]: leases. ARGV: lease id, expiry time, then the digest, body and links of each blob.
if redis.call('HEXISTS', bank, 'deleting') == 1 then return end
for index = 3, #ARGV, 3 do
  store_blob(unpack(ARGV, index, index + 2))
  if redis.call('ZADD', KEYS[7], ARGV[2], ARGV[index] .. ARGV[1]) == 1 then
    retain_blob(ARGV[index])
  end
end
