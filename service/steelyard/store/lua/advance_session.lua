#!lua
-- Commit one step of a session: append it, then select the next item or terminate. Atomic.
local withdrawn, learner = unpack(KEYS, 6)
local id, expected_state, step, answer, selection, termination, old_timer, timer, learner_entry =
  unpack(ARGV)
local log_size, withdrawn_size, pending, due, offset = struct.unpack('<i4i4i4d', expected_state)
local last_step = string.sub(expected_state, offset)

-- Check that the session and withdrawals are as the caller read them. Every write changes the
-- timer; the last step is compared too, in case a failover or a restore has rewound the log.
local state = redis.call('HMGET', session, 'pending', 'log', 'answers', 'timer')
local log = state[2] or ''
if tonumber(state[1]) ~= pending or #log ~= log_size or (state[4] or '') ~= old_timer
    or string.sub(log, #log - #last_step + 1) ~= last_step
    or redis.call('STRLEN', withdrawn) ~= withdrawn_size then
  return {'stale'}
end

local item, detail
if termination == '' then
  selection = unpack_candidates(selection)
  item, detail = select_item(selection, id, 0)
  if not item then return {'capped', detail} end
end

if step == '' then
  redis.call('HSET', session, 'timer', timer)
else
  redis.call('HSET', session, 'timer', timer, 'log', log .. step,
             'answers', (state[3] or '') .. answer .. '\n')
end
if learner then redis.call('RPUSH', learner, learner_entry) end
return finish_step(id, termination, selection, item, detail, due)
