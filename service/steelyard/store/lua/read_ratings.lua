-- Return the revision, the scale, and the item summaries changed after revision ARGV[1].
local state, summaries, changes = unpack(KEYS)
local changed_summaries = {}
for index, item in ipairs(redis.call('ZRANGE', changes, '(' .. ARGV[1], '+inf', 'BYSCORE')) do
  changed_summaries[index] = redis.call('HGET', summaries, item)
end
local fields = redis.call('HMGET', state, 'revision', 'scale')
return {tonumber(fields[1]) or 0, fields[2] or '', table.concat(changed_summaries)}
