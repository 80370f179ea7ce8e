package script_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/script"
	"github.com/stockade-go/stockade/script/internal/source"
)

// writeForms has every write that can be undone. A lower-case word is a
// placeholder; the keys s, h, e, z, l and x usually hold a string, hash, set,
// sorted set, list and stream.
var writeForms = strings.Split(`SET s v|SET k v|SET k v NX|SET s v XX|SET s v KEEPTTL|SET s v GET|SET k v EX ttl|SET s v PXAT at|`+
	`SET k v NX PX 500000|SETNX k v|SETEX k ttl v|PSETEX k 900000 v|GETSET s v|GETDEL s|GETEX s PERSIST|GETEX s EX ttl|`+
	`GETEX s PXAT at|MSET k v k v|MSETNX k v k v|INCR s|DECR s|INCRBY s n|DECRBY s n|INCRBYFLOAT s f|APPEND s v|`+
	`SETRANGE s n v|SETBIT s bit 1|SETBIT s bit 0|PFADD s v v|`+
	`HSET h v v|HSET h v v v v|HMSET h v v v v|HSETNX h v v|HDEL h v|HDEL h v v v v v|HINCRBY h v n|HINCRBYFLOAT h v 0.1|HSET h v|`+
	`SADD e v|SADD e v v v|SREM e v|SREM e v v v v v|SPOP e|SPOP e n|SMOVE e e v|SINTERSTORE k e e|SUNIONSTORE k e e|SDIFFSTORE k e e|`+
	`ZADD z f v|ZADD z f v f v|ZADD z NX f v|ZADD z XX CH f v f v|ZADD z GT f v|ZADD z INCR f v|ZINCRBY z f v|ZREM z v|`+
	`ZREM z v v v v v|ZPOPMIN z|ZPOPMAX z n|ZPOPMIN z n|ZREMRANGEBYRANK z n n|ZREMRANGEBYSCORE z f f|ZREMRANGEBYSCORE z -inf (1|`+
	`ZUNIONSTORE k 2 z z|ZINTERSTORE k 2 z z WEIGHTS 1 2|ZDIFFSTORE k 2 z z|ZRANGESTORE k z n n|`+
	`LPUSH l v|LPUSH l v v v|RPUSH l v v v v v v|LPUSHX l v|RPUSHX l v v|LPOP l|RPOP l|LPOP l n|RPOP l n|LSET l n v|LTRIM l n n|`+
	`LREM l n v|LREM l 0 v|LINSERT l BEFORE v v|LINSERT l AFTER v v|LMOVE l l side side|RPOPLPUSH l l|`+
	`XADD x id v v|XADD x id v v v v|XADD x NOMKSTREAM id v v|XADD x MAXLEN n id v v|XADD x MAXLEN = 2 id v v|XADD x MAXLEN 2 id v v|`+
	`XADD x MINID 3-1 id v v|XADD x MAXLEN 1 NOMKSTREAM id v v|XADD x MAXLEN ~ 99 LIMIT 9 id v v|XADD x id v|XLEN x|PUBLISH v v|SPUBLISH v|`+
	`DEL k|DEL k k|UNLINK k|RENAME k k|PERSIST k|EXPIRE k ttl|EXPIRE k 0|PEXPIRE k -1|PEXPIRE k 700000|EXPIREAT k 1|`+
	`EXPIREAT k 4102444800|PEXPIREAT k at`, "|")

var placeholders = map[string][]string{
	"v":    {"a", "b", "c", "1", "7", "", "NX", "a long value, past the sixty-four bytes of Redis's compact encodings"},
	"n":    {"0", "1", "1", "2", "3", "-1", "-1", "-2", "-3", "9", "x"},
	"f":    {"0", "1", "-2.5", "0.1", "0.30000000000000004", "1e-300", "9007199254740993", "1798765432123456", "inf", "-inf"},
	"id":   {"1-1", "2-1", "3-1", "4-1", "5-1", "6-1", "7-1", "8-1", "9-1", "0-0"},
	"bit":  {"0", "3", "9", "70"},
	"ttl":  {"1000", "2000"},
	"at":   {"1", "4102444800123"},
	"side": {"LEFT", "right"},
}

const keyKinds = "shezlx"

// randomWrite spells keys as their positions in KEYS, as numbers.
func randomWrite(random *rand.Rand, forms []string) (command []any) {
	for word := range strings.FieldsSeq(forms[random.IntN(len(forms))]) {
		kind := strings.Index(keyKinds, word)
		switch choices := placeholders[word]; {
		case choices != nil:
			command = append(command, choices[random.IntN(len(choices))])
		case word == "k" || kind >= 0 && random.IntN(12) == 0:
			command = append(command, 1+random.IntN(2*len(keyKinds)))
		case kind >= 0:
			command = append(command, 1+2*kind+random.IntN(4)/3)
		default:
			command = append(command, word)
		}
	}
	return command
}

// player runs the commands in ARGV[1], and then ends as ARGV[2] says.
const player = `
if ARGV[3] == '3' then redis.setresp(3) end
local replies = {}
for i, command in ipairs(cjson.decode(ARGV[1])) do
  for j, word in ipairs(command) do command[j] = type(word) == 'number' and KEYS[word] or word end
  local reply = (ARGV[2] == 'first error' and redis.call or redis.pcall)(unpack(command))
  replies[i] = type(reply) == 'table' and reply.err and 'error' or reply or false
end
if ARGV[2] == 'succeed' then return replies end
if ARGV[2] == 'return' then return redis.error_reply('no') end
error('no')`

func TestEveryUndoableWriteIsInTheProperty(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(source.Commands)) {
		covered := slices.ContainsFunc(writeForms, func(form string) bool { return strings.HasPrefix(form, name+" ") })
		if source.Commands[name].Undo != "" && !covered {
			t.Errorf("%s has no form", name)
		}
	}
}

func play(t *testing.T, s *script.Script, keys []string, commands [][]any, ending string, resp int) (script.Reply, error) {
	t.Helper()
	program, err := json.Marshal(commands)
	if err != nil {
		t.Fatal(err)
	}
	return s.Run(t.Context(), keys, program, ending, resp)
}

func randomWrites(random *rand.Rand, forms []string, count int) [][]any {
	commands := make([][]any, count)
	for i := range commands {
		commands[i] = randomWrite(random, forms)
	}
	return commands
}

var fillForms = strings.Split("SET s v|HSET h v v v v|SADD e v v|ZADD z f v f v|RPUSH l v v v|XADD x id v v|EXPIRE k ttl|PEXPIREAT k 4102444800123", "|")

func randomData(random *rand.Rand, fill []string) [][]any {
	return append([][]any{{"DEL", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}}, randomWrites(random, fill, random.IntN(30))...)
}

func propertyKeys(prefix string) []string {
	return keysFor(prefix, "s1", "s2", "h1", "h2", "e1", "e2", "z1", "z2", "l1", "l2", "x1", "x2")
}

// formsFor leaves out ZRANGESTORE on Redis 6.2, where a long member crashes the server.
func formsFor(t *testing.T, rdb redis.UniversalClient) []string {
	old := strings.Contains(rdb.Info(t.Context(), "server").Val(), "redis_version:6.")
	return slices.DeleteFunc(slices.Clone(writeForms), func(form string) bool { return old && strings.HasPrefix(form, "ZRANGESTORE") })
}

const propertyRounds = 400

func TestAFailureAtAnyPointLeavesTheSameData(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) {
		checkRollback(t, rdb, prefix, formsFor(t, rdb), fillForms)
	})
	t.Run("streams", func(t *testing.T) {
		t.Parallel()
		rdb, prefix := redistest.Shared(t)
		checkRollback(t, rdb, prefix, streamForms(), streamForms())
	})
	t.Run("without RESTORE", func(t *testing.T) {
		t.Parallel()
		server := redistest.Start(t)
		do(t, server.Client(), "acl", "setuser", "default", "-restore")
		// Only RESTORE can bring back a whole stream.
		forms := slices.DeleteFunc(formsFor(t, server.Client()), isXADD)
		checkRollback(t, server.Client(), "p", forms, slices.DeleteFunc(slices.Clone(fillForms), isXADD))
	})
}

func isXADD(form string) bool { return strings.HasPrefix(form, "XADD") }

// streamForms makes writes to one stream meet, which they seldom do among all forms.
func streamForms() []string {
	forms := slices.DeleteFunc(slices.Clone(writeForms), func(form string) bool { return !isXADD(form) })
	return append(forms, "XLEN x", "RENAME x x", "PEXPIRE x -1", "PEXPIREAT x at")
}

func checkRollback(t *testing.T, rdb redis.UniversalClient, prefix string, forms, fill []string) {
	keys := propertyKeys(prefix)
	bare, guarded := compile(t, rdb, "-- @rollback off"+player), compile(t, rdb, player)
	for round := range propertyRounds {
		random := rand.New(rand.NewPCG(uint64(round), uint64(len(t.Name())+int(t.Name()[len(t.Name())-1]))))
		data := randomData(random, fill)
		if _, err := play(t, bare, keys, data, "succeed", 2); err != nil {
			t.Fatal(err)
		}
		before := state(t.Context(), rdb, keys)
		commands := randomWrites(random, forms, 1+random.IntN(16))
		ending := []string{"raise", "return", "first error"}[random.IntN(3)]
		_, err := play(t, guarded, keys, commands, ending, 2+random.IntN(2))
		if after := state(t.Context(), rdb, keys); !failure(t, err).RolledBack || !slices.Equal(before, after) {
			t.Fatalf("round %d: %v\ncommands: %v\nbefore: %q\nafter:  %q", round, err, commands, before, after)
		}
	}
}

func TestRollbackChangesNothingAboutAScriptThatSucceeds(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	keys := propertyKeys(prefix)
	bare, guarded := compile(t, rdb, "-- @rollback off"+player), compile(t, rdb, player)
	repeatable := slices.DeleteFunc(formsFor(t, rdb), func(form string) bool { return strings.HasPrefix(form, "SPOP") })
	for round := range propertyRounds {
		random := rand.New(rand.NewPCG(uint64(round), 1))
		forms := repeatable
		if round%4 == 0 {
			forms = streamForms()
		}
		data, commands, resp := randomData(random, fillForms), randomWrites(random, forms, 20), 2+random.IntN(2)
		var outcomes []string
		for _, s := range []*script.Script{bare, guarded} {
			if _, err := play(t, bare, keys, data, "succeed", 2); err != nil {
				t.Fatal(err)
			}
			reply, err := play(t, s, keys, commands, "succeed", resp)
			if err != nil {
				t.Fatal(err)
			}
			outcomes = append(outcomes, fmt.Sprint(reply, contents(t.Context(), rdb, keys)))
		}
		if outcomes[0] != outcomes[1] {
			t.Fatalf("round %d: %q\nbare:    %s\nguarded: %s", round, fmt.Sprint(commands), outcomes[0], outcomes[1])
		}
	}
}
