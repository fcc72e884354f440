local function is_on_log(log, position, hash)
  return position == '0' or redis.call('HGET', log, 'h' .. position) == hash
end
