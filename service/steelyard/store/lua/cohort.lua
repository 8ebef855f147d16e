-- A cohort's counts are needed until it is full and its last session has finished.
local function leave_cohort(cohort)
  if redis.call('HINCRBY', cohort, 'open', -1) <= 0
      and redis.call('HEXISTS', cohort, 'full') == 1 then
    redis.call('DEL', cohort)
  end
end
