#!lua
-- Apply the item evidence from one outbox batch, atomically and exactly once.
local cursors, state, summaries, changes, window = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local bank = KEYS[6]
local consumer, expected_id, new_id = ARGV[1], ARGV[2], ARGV[3]
local sums, scale, packed_summaries, window_command, rows =
  ARGV[4], ARGV[5], ARGV[6], ARGV[7], ARGV[8]

if redis.call('HEXISTS', bank, 'manifest') == 0 then return 0 end
if not advance_cursor(cursors, consumer, expected_id, new_id) then return 0 end

-- ARGV[9] keys are sessions, each with its receipt as argument. Deleted ones are skipped.
local last_session_index = 6 + ARGV[9]
for index = 7, last_session_index do
  if redis.call('EXISTS', KEYS[index]) == 1 then
    redis.call('HSET', KEYS[index], 'evidence', ARGV[index + 3])
  end
end

-- Each further key is an item's counts, and its argument is pairs of cell and increment.
for index = last_session_index + 1, #KEYS do
  local increments = ARGV[index + 3]
  for offset = 1, #increments, 8 do
    local cell, increment = struct.unpack('<i4i4', increments, offset)
    if redis.call('HINCRBY', KEYS[index], cell, increment) <= 0 then
      redis.call('HDEL', KEYS[index], cell)
    end
  end
end

for field, increment in pairs(cjson.decode(sums)) do
  redis.call('HINCRBYFLOAT', state, field, increment)
end
if scale ~= '' then redis.call('HSET', state, 'scale', scale) end
if window_command ~= '' then redis.call(window_command, window, rows) end

if packed_summaries ~= '' then
  local revision = redis.call('HINCRBY', state, 'revision', 1)
  for offset = 1, #packed_summaries, 32 do
    local item = struct.unpack('<i4', packed_summaries, offset)
    redis.call('HSET', summaries, item, string.sub(packed_summaries, offset, offset + 31))
    redis.call('ZADD', changes, revision, item)
  end
end
return 1
