#!lua
-- Set fields of a session if it is unchanged since it was read. ARGV ends with field-value pairs.
-- A non-empty `termination` also terminates a running session.
local withdrawn = KEYS[6]
local id, timer, amendments, withdrawn_size, due, event, termination = unpack(ARGV)
local state = redis.call('HMGET', session, 'head', 'timer', 'amendments')
if not state[1] or (state[2] or '') ~= timer or (state[3] or '') ~= amendments then return 0 end
-- A correction's job may already have processed this session, and would miss a score stored now.
if redis.call('STRLEN', withdrawn) ~= tonumber(withdrawn_size) then return 0 end
redis.call('HSET', session, unpack(ARGV, 8))
if termination ~= '' then finish_step(id, termination) end
redis.call('ZADD', open, 'XX', due, id)
if event ~= '' then redis.call('XADD', outbox, '*', event, id) end
return 1
