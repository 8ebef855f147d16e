-- Read the service time, and with ARGV[3] record a heartbeat.
-- Service time is max(now, resume_at) - offset. It stops at the last heartbeat before a gap.
local max_gap, max_recovery, failed_seconds = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local function format_seconds(seconds) return string.format('%.6f', seconds) end

local state = redis.call('HMGET', KEYS[1], 'heartbeat_at', 'resume_at', 'offset')
if not state[1] and not failed_seconds then return false end
local heartbeat_at = tonumber(state[1]) or now
local resume_at, offset = tonumber(state[2]) or 0, tonumber(state[3]) or 0

-- An outage and a step of this server's clock, in either direction, both appear as a gap.
local gap = now - heartbeat_at
local is_interrupted = gap < 0 or gap > max_gap or (failed_seconds or 0) > max_gap
if is_interrupted then
  local stopped_at = math.max(heartbeat_at, resume_at) - offset
  local recovery = math.max(math.abs(gap), failed_seconds or 0, resume_at - heartbeat_at)
  resume_at = now + math.min(recovery, max_recovery)
  offset, gap = resume_at - stopped_at, 0
end

-- Write at most once per max_gap / 5, regardless of the number of workers.
if failed_seconds and (is_interrupted or not state[1] or gap > max_gap / 5) then
  redis.call('HSET', KEYS[1], 'heartbeat_at', format_seconds(now),
             'resume_at', format_seconds(resume_at), 'offset', format_seconds(offset))
  gap = 0
end
return {format_seconds(now), format_seconds(resume_at), format_seconds(offset),
        format_seconds(max_gap - gap)}
