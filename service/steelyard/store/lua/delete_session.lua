#!lua flags=allow-oom
-- Delete sessions and their index entries. Exposure counts are anonymous, and are kept.
-- Each session has five KEYS, after those of versions.lua, and five ARGV. Unless `timer` is '*', a
-- session is removed only if it still has those amendments and that timer, which other writes change.
local function delete_session(first_key, id, test, bank_version, timer, amendments)
  local session, cohort, open, test_sessions, examinee = unpack(KEYS, first_key, first_key + 4)
  local state = redis.call('HMGET', session, 'pending', 'timer', 'amendments', 'moved_to')
  if timer ~= '*' and ((state[2] or '') ~= timer or (state[3] or '') ~= amendments) then return 0 end
  if redis.call('UNLINK', session) == 0 then return 0 end
  if state[1] then leave_cohort(cohort) end
  redis.call('ZREM', open, id)
  redis.call('ZREM', test_sessions, id)
  redis.call('ZREM', examinee, test .. ':' .. id)
  -- The session may have moved to another bank version since the caller read it.
  release_version(state[4] or bank_version)
  return 1
end

local deleted_count = 0
for index = 1, #ARGV, 5 do
  deleted_count = deleted_count
    + delete_session(#KEYS - #ARGV + index, unpack(ARGV, index, index + 4))
end
return deleted_count
