#!lua
-- Start a session and select its first item, or write nothing and return the reason.
local test_sessions, examinee, versions, uses, bank = unpack(KEYS, 6)
local id, header, due, selection, test, bank_version, bank_size, cohort_index, cohort_size,
  attempt_count, started, timer = unpack(ARGV)

if redis.call('EXISTS', session) == 1 then return {'exists'} end
if read_count(counts, 'cohort') ~= tonumber(cohort_index)
    or redis.call('HEXISTS', versions, bank_version) == 0
    or redis.call('HEXISTS', bank, 'deleting') == 1
    or redis.call('HEXISTS', bank, 'test:' .. test) == 0
    or (attempt_count ~= '' and (redis.call('ZCARD', examinee) ~= tonumber(attempt_count)
                                 or has_open_attempt(examinee, open, test))) then
  return {'stale'}
end

local has_new_items =
  tonumber(bank_size) > (tonumber(redis.call('HGET', cohort, 'size')) or math.huge)
selection = unpack_candidates(selection)
selection.has_new_items = has_new_items
local item, detail = select_item(selection, id, 1)
if not item then return {'capped', detail} end

local starts = redis.call('HINCRBY', cohort, 'starts', 1)
redis.call('HSETNX', cohort, 'known', bank_size)
if has_new_items or starts == 1 then
  redis.call('HSET', cohort, 'size', bank_size, 'since', starts - 1)
end
redis.call('HINCRBY', cohort, 'open', 1)
if starts >= tonumber(cohort_size) then
  redis.call('HSET', cohort, 'full', 1)
  redis.call('HINCRBY', counts, 'cohort', 1)
end
redis.call('HINCRBY', uses, bank_version, 1)
redis.call('ZADD', test_sessions, redis.call('HINCRBY', counts, 'starts', 1), id)
if attempt_count ~= '' then
  -- Attempts must stay in order of start, even if the clock has stepped back.
  local latest = tonumber(redis.call('ZRANGE', examinee, -1, -1, 'WITHSCORES')[2]) or 0
  redis.call('ZADD', examinee, math.max(tonumber(started), latest + 1), test .. ':' .. id)
end
redis.call('HSET', session, 'head', header, 'timer', timer)
return finish_step(id, '', selection, item, detail, due)
