package check

import (
	"cmp"
	"strings"
)

// What a script can reach on Redis 6.2 and later, and on Valkey.
var (
	builtins = set(`KEYS ARGV _G _VERSION assert collectgarbage coroutine error gcinfo getfenv getmetatable ipairs load
		loadstring next pairs pcall rawequal rawget rawset select setfenv setmetatable tonumber tostring type unpack xpcall`)

	libraries = map[string]map[string]bool{
		"redis": set(`call pcall error_reply status_reply sha1hex log setresp set_repl replicate_commands breakpoint debug
			acl_check_cmd register_function LOG_DEBUG LOG_VERBOSE LOG_NOTICE LOG_WARNING REPL_ALL REPL_AOF REPL_NONE REPL_REPLICA
			REPL_SLAVE REDIS_VERSION REDIS_VERSION_NUM SERVER_NAME VALKEY_VERSION VALKEY_VERSION_NUM`),
		"string": set("byte char dump find format gfind gmatch gsub len lower match rep reverse sub upper"),
		"table":  set("concat foreach foreachi getn insert maxn remove setn sort"),
		"math": set(`abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log log10 max min mod modf pi
			pow rad random randomseed sin sinh sqrt tan tanh`),
		"cjson": set(`decode encode null new decode_array_with_array_mt decode_invalid_numbers decode_max_depth
			encode_invalid_numbers encode_keep_buffer encode_max_depth encode_number_precision encode_sparse_array`),
		"cmsgpack": set("pack unpack unpack_limit unpack_one"),
		"struct":   set("pack size unpack"),
		"bit":      set("arshift band bnot bor bswap bxor lshift rol ror rshift tobit tohex"),
	}

	// absent gives the fix for each name that other Lua programs have.
	absent = map[string]string{
		"os":       "get the time from redis.call('TIME'), and anything else as an argument",
		"io":       "pass data as arguments, and print with redis.log",
		"print":    "use redis.log(redis.LOG_NOTICE, text)",
		"require":  "put the code in this file; cjson, cmsgpack, struct and bit are there already",
		"dofile":   "put the code in this file",
		"loadfile": "put the code in this file",
		"package":  "put the code in this file",
		"module":   "put the code in this file",
		"debug":    "use stockade script run --trace",
		"utf8":     "work on bytes with the string library",
		"bit32":    "use the bit library",
	}
)

func replacement(name string) string {
	library, _, _ := strings.Cut(name, ".")
	return cmp.Or(map[string]string{
		"table.unpack":   "use unpack",
		"table.pack":     "use { ... }",
		"math.round":     "use math.floor(x + 0.5)",
		"math.tointeger": "use math.floor",
		"string.split":   "use string.gmatch",
	}[name], "correct its spelling, or use what the "+library+" library has in Lua 5.1")
}

// What is known about commands, beyond source.Commands.
var (
	// lookups give false for what is not there. nilable has all commands that can.
	lookups = set("GET GETDEL GETEX GETSET HGET HMGET LINDEX LPOP MGET RPOP ZRANK ZREVRANK ZSCORE")
	nilable = set(`GET GETDEL GETEX GETSET HGET HMGET LINDEX LMOVE LPOP LPOS MGET RPOP RPOPLPUSH SET SPOP SRANDMEMBER
		ZRANK ZREVRANK ZSCORE`)

	stringReplies  = set("GET GETDEL GETEX GETSET HGET HINCRBYFLOAT INCRBYFLOAT LINDEX ZINCRBY ZSCORE")
	integerReplies = set(`DECR DECRBY DEL EXISTS EXPIRE HDEL HEXISTS HINCRBY HLEN HSET HSETNX INCR INCRBY LLEN LPUSH PEXPIRE
		PTTL RPUSH SADD SCARD SETNX SISMEMBER SREM STRLEN TTL XLEN ZCARD ZCOUNT ZREM`)

	// yesOrNo are the integer replies that read like a boolean.
	yesOrNo = set("DEL EXISTS EXPIRE EXPIREAT HDEL HEXISTS HSETNX MSETNX PERSIST PEXPIRE PEXPIREAT RENAMENX SADD SETNX SISMEMBER SMOVE SREM UNLINK ZREM")
	// statusReplies reach a script as a table such as {ok = 'OK'}.
	statusReplies = set("HMSET LSET LTRIM MSET PFMERGE PSETEX RENAME RESTORE SET SETEX TYPE")

	hashWrites = set("HINCRBY HINCRBYFLOAT HMSET HSET HSETNX")

	// changing are reads that may answer differently each time.
	changing = set("HRANDFIELD PTTL RANDOMKEY SRANDMEMBER TIME TTL ZRANDMEMBER")

	firstIsKey = set(`BITFIELD COPY GEOADD GEORADIUS HEXPIRE HPEXPIRE PFMERGE RENAMENX RESTORE SORT XACK XAUTOCLAIM
		XCLAIM XDEL XTRIM ZREMRANGEBYLEX`)

	wholeCollections = map[string]string{
		"KEYS":     "SCAN from the client, and pass the keys in",
		"SMEMBERS": "use SISMEMBER, SCARD or SSCAN",
		"SDIFF":    "use SISMEMBER or SSCAN",
		"SINTER":   "use SISMEMBER or SSCAN",
		"SUNION":   "use SISMEMBER or SSCAN",
		"HGETALL":  "name the fields with HMGET, or use HSCAN",
		"HKEYS":    "use HEXISTS, HLEN or HSCAN",
		"HVALS":    "name the fields with HMGET, or use HSCAN",
		"FLUSHDB":  "delete the keys that the script is given",
		"FLUSHALL": "delete the keys that the script is given",
	}
)
