-- Entry: one Redis command on one key, so that it is routed and retried as scripts are.
--
-- Arguments  the command, and what follows the key in it
return function(keys, args)
  return redis.call(args[1], keys[1], unpack(args, 2))
end
