-- Whether a session of `test` in an examinee's index is unfinished. At most one may be.
local function has_open_attempt(examinee, open, test)
  local prefix = test .. ':'
  for _, member in ipairs(redis.call('ZRANGE', examinee, 0, -1)) do
    if string.sub(member, 1, #prefix) == prefix
        and redis.call('ZSCORE', open, string.sub(member, #prefix + 1)) then
      return true
    end
  end
  return false
end
