package source

import "strings"

// Command is what is known about a Redis command that can run under rollback.
type Command struct {
	// Keys says which arguments are keys: see lua/guard.lua.
	Keys string
	// Undo is the file in lua/undo that records it. It is empty for a read.
	Undo string
}

// Commands holds the reads, and the writes that can be undone or held back, by upper-case name.
var Commands = func() map[string]Command {
	commands := map[string]Command{}
	for command, names := range map[Command]string{
		{"none", ""}: "DBSIZE ECHO INFO KEYS PING PUBSUB RANDOMKEY SCAN TIME",
		{"one", ""}: `BITCOUNT BITFIELD_RO BITPOS DUMP EXPIRETIME GEODIST GEOHASH GEOPOS GEORADIUS_RO
			GEORADIUSBYMEMBER_RO GEOSEARCH GET GETBIT GETRANGE HEXISTS HEXPIRETIME HGET HGETALL HKEYS HLEN HMGET
			HPEXPIRETIME HPTTL HRANDFIELD HSCAN HSTRLEN HTTL HVALS LINDEX LLEN LPOS LRANGE PEXPIRETIME PTTL SCARD
			SISMEMBER SMEMBERS SMISMEMBER SORT_RO SRANDMEMBER SSCAN STRLEN SUBSTR TTL TYPE XLEN XPENDING XRANGE
			XREVRANGE ZCARD ZCOUNT ZLEXCOUNT ZMSCORE ZRANDMEMBER ZRANGE ZRANGEBYLEX ZRANGEBYSCORE ZRANK ZREVRANGE
			ZREVRANGEBYLEX ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE`,
		{"two", ""}:     "LCS",
		{"second", ""}:  "OBJECT XINFO",
		{"all", ""}:     "EXISTS MGET PFCOUNT SDIFF SINTER SUNION TOUCH",
		{"counted", ""}: "SINTERCARD ZDIFF ZINTER ZINTERCARD ZUNION",

		{"one", "strings"}: `APPEND DECR DECRBY GETDEL GETEX GETSET INCR INCRBY INCRBYFLOAT PFADD PSETEX SET SETBIT
			SETEX SETNX SETRANGE`,
		{"pairs", "strings"}:   "MSET MSETNX",
		{"one", "hashes"}:      "HDEL HINCRBY HINCRBYFLOAT HMSET HSET HSETNX",
		{"one", "sets"}:        "SADD SPOP SREM",
		{"two", "sets"}:        "SMOVE",
		{"one", "sorted_sets"}: "ZADD ZINCRBY ZPOPMAX ZPOPMIN ZREM ZREMRANGEBYRANK ZREMRANGEBYSCORE",
		{"one", "lists"}:       "LINSERT LPOP LPUSH LPUSHX LREM LSET LTRIM RPOP RPUSH RPUSHX",
		{"two", "lists"}:       "LMOVE RPOPLPUSH",
		{"one", "streams"}:     "XADD",
		{"none", "messages"}:   "PUBLISH SPUBLISH",
		{"one", "keys"}:        "EXPIRE EXPIREAT PERSIST PEXPIRE PEXPIREAT",
		{"two", "keys"}:        "RENAME ZRANGESTORE",
		{"all", "keys"}:        "DEL SDIFFSTORE SINTERSTORE SUNIONSTORE UNLINK",
		{"store", "keys"}:      "ZDIFFSTORE ZINTERSTORE ZUNIONSTORE",
	} {
		for name := range strings.FieldsSeq(names) {
			commands[name] = command
		}
	}
	return commands
}()

// WaysToGlobals would hand a script the unguarded redis. lua/guard.lua replaces them, in this order.
var WaysToGlobals = []string{"_G", "getfenv", "load", "loadstring"}
