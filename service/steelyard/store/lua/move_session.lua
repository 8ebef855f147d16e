#!lua
-- Set a session's bank version, if the session is unchanged since it was read and `version` exists.
local session = KEYS[7]
local old_timer, timer, header, old_version, version = unpack(ARGV)
local state = redis.call('HMGET', session, 'pending', 'timer')
if not state[1] or (state[2] or '') ~= old_timer or redis.call('HEXISTS', versions, version) == 0 then
  return 0
end
redis.call('HSET', session, 'head', header, 'timer', timer, 'moved_to', version)
redis.call('HINCRBY', uses, version, 1)
release_version(old_version)
return 1
