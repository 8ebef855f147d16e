#!lua flags=allow-oom
-- Drop the references that leases hold. KEYS[7]: leases. ARGV: members, each starting with a digest.
for _, member in ipairs(ARGV) do
  if redis.call('ZREM', KEYS[7], member) == 1 then
    release_blob(string.sub(member, 1, DIGEST_LENGTH))
  end
end
