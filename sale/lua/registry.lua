-- Entry: the set of the names of sales that have no ledger to list them.
--
-- Arguments  SADD or SREM and a name, or SSCAN and a cursor
return function(keys, args)
  return redis.call(args[1], keys[1], args[2])
end
