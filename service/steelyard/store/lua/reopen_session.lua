#!lua
-- Reopen a finished session with a pending item, if it is unchanged since it was read.
local examinee = KEYS[6]
local id, old_timer, amendments, timer, history, due, selection, cohort_size, is_counted, test,
  attempt_count = unpack(ARGV)
local state = redis.call('HMGET', session, 'ending', 'timer', 'amendments')
if not state[1] or (state[2] or '') ~= old_timer or (state[3] or '') ~= amendments then
  return {'stale'}
end
if attempt_count ~= '' and (redis.call('ZCARD', examinee) ~= tonumber(attempt_count)
                            or has_open_attempt(examinee, open, test)) then
  return {'stale'}
end

-- A cohort is deleted once it is full and its last session has finished.
if redis.call('EXISTS', cohort) == 0 then
  redis.call('HSET', cohort, 'starts', cohort_size, 'full', 1)
end
selection = unpack_candidates(selection)
-- The item that was pending at termination is in the exposure counts already.
selection.is_counted = is_counted == '1'
local item, detail = select_item(selection, id, 0)
if not item then return {'capped', detail} end

redis.call('HINCRBY', cohort, 'open', 1)
redis.call('HDEL', session, 'ending', 'amendments')
redis.call('HSET', session, 'timer', timer, 'history', history, 'reopened', 1)
redis.call('XADD', outbox, '*', 'reopened', id)
return finish_step(id, '', selection, item, detail, due)
