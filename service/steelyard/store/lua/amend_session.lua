#!lua
-- Replace a finished session's amendments if it is unchanged, and append `event` to the outbox.
local session, outbox = unpack(KEYS)
local id, timer, expected_amendments, amendments, event = unpack(ARGV)
local state = redis.call('HMGET', session, 'ending', 'amendments', 'timer')
if state[2] == amendments then return 1 end
-- A reopening clears the amendments, so only the timer distinguishes two terminations.
if not state[1] or (state[2] or '') ~= expected_amendments or (state[3] or '') ~= timer then
  return 0
end
redis.call('HSET', session, 'amendments', amendments)
redis.call('XADD', outbox, '*', event, id)
return 1
