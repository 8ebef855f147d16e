-- Exposure control and termination, shared by the scripts that start and advance a session.
-- A cohort is a run of consecutive starts of one test. Its hash counts the selections of each item.
local session, cohort, counts, open, outbox = unpack(KEYS, 1, 5)

local function read_count(hash, field) return tonumber(redis.call('HGET', hash, field)) or 0 end
local function compute_limit(cap, starts) return math.ceil(cap * starts - 1e-9) end

-- Returns a predicate: whether an item is at its limit. `uncounted_starts` is 1 for a new session.
local function build_limit_check(selection, id, uncounted_starts)
  local state = redis.call('HMGET', cohort, 'starts', 'known', 'since')
  local starts = (tonumber(state[1]) or 0) + uncounted_starts
  local initial_bank_size = tonumber(state[2]) or math.huge
  local starts_before_addition = tonumber(state[3]) or 0
  if selection.has_new_items then starts_before_addition = starts - 1 end
  local item_limit = compute_limit(selection.cap, starts)
  -- An item added during the cohort has a limit based only on the later starts.
  local new_item_limit = compute_limit(selection.cap, starts - starts_before_addition)
  local range_limit
  if selection.range_cap < 1 then
    local uncounted_sessions =
      1 - redis.call('HEXISTS', cohort, 'seen' .. selection.range .. ':' .. id)
    range_limit = compute_limit(selection.range_cap,
                                read_count(cohort, 'range' .. selection.range) + uncounted_sessions)
  end
  return function(item)
    if selection.cap < 1 and read_count(cohort, item)
        >= (item < initial_bank_size and item_limit or new_item_limit) then
      return true
    end
    return range_limit ~= nil and read_count(cohort, item .. ':' .. selection.range) >= range_limit
  end
end

local function unpack_candidates(packed)
  local cap, range_cap, range, forced, form_size, offset = struct.unpack('<ddBBI2', packed)
  return {cap = cap, range_cap = range_cap, range = range, forced = forced == 1,
          form = string.sub(packed, offset, offset + form_size - 1),
          candidates = string.sub(packed, offset + form_size)}
end

-- Read-only. Returns the item and whether it breaches the cap, or nil and the capped items.
local function select_item(selection, id, uncounted_starts)
  local is_at_limit = build_limit_check(selection, id, uncounted_starts)
  for offset = 1, #selection.candidates, 4 do
    local item = struct.unpack('<i4', selection.candidates, offset)
    if item < 0 then break end
    if not is_at_limit(item) then return item, false end
  end
  if selection.forced then return (struct.unpack('<i4', selection.candidates)), true end
  local capped_items = {}
  for _, field in ipairs(redis.call('HKEYS', cohort)) do
    local item = tonumber(field)
    if item and is_at_limit(item) then capped_items[#capped_items + 1] = item end
  end
  return nil, capped_items
end

local function record_exposure(selection, id, item, is_breach)
  redis.call('HINCRBY', cohort, item, 1)
  redis.call('HINCRBY', counts, item, 1)
  if is_breach then redis.call('HINCRBY', counts, 'breaches', 1) end
  if selection.range_cap < 1 then
    redis.call('HINCRBY', cohort, item .. ':' .. selection.range, 1)
    if redis.call('HSETNX', cohort, 'seen' .. selection.range .. ':' .. id, 1) == 1 then
      redis.call('HINCRBY', cohort, 'range' .. selection.range, 1)
    end
  end
end

-- Terminate the session, or make `item` its pending item.
local function finish_step(id, termination, selection, item, is_breach, due)
  if termination ~= '' then
    redis.call('HDEL', session, 'pending', 'form')
    redis.call('HSET', session, 'ending', termination)
    redis.call('ZREM', open, id)
    local is_reopened = redis.call('HEXISTS', session, 'reopened') == 1
    redis.call('XADD', outbox, '*', is_reopened and 'refinished' or 'finished', id)
    leave_cohort(cohort)
    return {'done', -1}
  end
  redis.call('HSET', session, 'pending', item)
  if selection.form ~= '' then redis.call('HSET', session, 'form', selection.form) end
  redis.call('ZADD', open, due, id)
  if not selection.is_counted then record_exposure(selection, id, item, is_breach) end
  return {'done', item}
end
