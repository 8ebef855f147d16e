-- A bank's versions are trees of blobs keyed by digest: manifest, chunks of items, contents.
-- Versions share blobs, and a blob is deleted when its reference count reaches 0.
local bank, versions, uses, blobs, links, refs = unpack(KEYS, 1, 6)
local DIGEST_LENGTH = 24

local function visit_links(digest, visit)
  local linked_digests = redis.call('HGET', links, digest) or ''
  for offset = 1, #linked_digests, DIGEST_LENGTH do
    visit(string.sub(linked_digests, offset, offset + DIGEST_LENGTH - 1))
  end
end

local function store_blob(digest, body, linked_digests)
  redis.call('HSETNX', blobs, digest, body)
  if linked_digests ~= '' then redis.call('HSETNX', links, digest, linked_digests) end
end

local function retain_blob(digest)
  if redis.call('HINCRBY', refs, digest, 1) == 1 then visit_links(digest, retain_blob) end
end

local function release_blob(digest)
  if redis.call('HINCRBY', refs, digest, -1) > 0 then return end
  visit_links(digest, release_blob)
  for _, key in ipairs({blobs, links, refs}) do redis.call('HDEL', key, digest) end
end

-- The two newest versions are always kept, for concurrent readers.
local function delete_version_if_unused(version)
  local newest = tonumber(redis.call('HGET', bank, 'version') or 0)
  local manifest = redis.call('HGET', versions, version)
  if manifest and tonumber(version) < newest - 1 and redis.call('HEXISTS', uses, version) == 0 then
    redis.call('HDEL', versions, version)
    release_blob(manifest)
  end
end

local function release_version(version)
  if redis.call('HINCRBY', uses, version, -1) > 0 then return end
  redis.call('HDEL', uses, version)
  delete_version_if_unused(version)
end
