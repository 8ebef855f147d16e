#!lua flags=allow-oom
-- Close a bank to readers, edits and new sessions. KEYS: bank.
redis.call('HDEL', KEYS[1], 'manifest')
return redis.call('HSET', KEYS[1], 'deleting', 1)
