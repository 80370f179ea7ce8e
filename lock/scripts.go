package lock

import (
	"embed"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/lua"
)

//go:embed lua
var luaFiles embed.FS

var (
	luaPackage    = lua.NewPackage("lock", luaFiles)
	acquireScript = luaPackage.Script("json.acquire")
	renewScript   = luaPackage.Script("json.renew")
	releaseScript = luaPackage.Script("json.release")
	sweepScript   = luaPackage.Script("sweep")
	showScript    = luaPackage.Script("show")
	namesScript   = luaPackage.Script("names")
)

// batchCapacity keeps a batch of free locks well under a millisecond. A request
// that is known to meet a queue costs Redis more, and has queuedWeight.
const (
	batchCapacity = 256
	queuedWeight  = 2
)

// request is one lock's part of a call of acquire.lua, renew.lua or release.lua.
type request struct {
	shard  *shard
	name   string
	detail string // its second argument
	letter byte   // for acquire.lua

	// The engine's side sets these, even after the caller has left.
	sentAt   instant
	checks   bool
	resent   bool
	answered atomic.Bool
}

// answer is what the script said to a request.
type answer struct {
	refusal error
	resent  bool // an earlier attempt may have run
	sentAt  instant
	fence   int64
	// With ErrBusy: when an expiry could change the answer, and the deadline, by
	// the server's clock, of the place in the queue.
	retryIn time.Duration
	placeMS int64
}

type scripts struct {
	acquire, renew, release *engine.Batcher[*request, answer]

	sweep *engine.Batcher[*shard, bool]
	show  *engine.Batcher[query, State]
	names *engine.Batcher[query, scanStep]
}

func newScripts(e *engine.Engine, config Config) scripts {
	batcher := func(name string, encode func(*engine.Command, []*request)) *engine.Batcher[*request, answer] {
		return engine.NewBatcher(e, engine.Op[*request, answer]{Name: name, Capacity: batchCapacity, Encode: encode, Decode: decodeAnswers})
	}
	queueMS := strconv.FormatInt(config.WaiterTimeout.Milliseconds(), 10)
	return scripts{
		acquire: batcher("lock.acquire", func(cmd *engine.Command, reqs []*request) {
			encodeRequests(cmd, acquireScript, reqs, queueMS, acquireLetters(reqs))
		}),
		renew:   batcher("lock.renew", func(cmd *engine.Command, reqs []*request) { encodeRequests(cmd, renewScript, reqs) }),
		release: batcher("lock.release", func(cmd *engine.Command, reqs []*request) { encodeRequests(cmd, releaseScript, reqs) }),
		sweep: engine.NewBatcher(e, engine.Op[*shard, bool]{
			Name: "lock.sweep", Capacity: batchCapacity,
			Encode: func(cmd *engine.Command, shards []*shard) {
				cmd.Script = sweepScript
				cmd.Key(shards[0].key)
			},
			Decode: func(reply any, _ []*shard, more []bool) error {
				more[0] = reply == int64(1)
				return nil
			},
		}),
		show:  newQuery(e, "lock.show", showScript, decodeState),
		names: newQuery(e, "lock.names", namesScript, decodeNames),
	}
}

// encodeRequests writes one JSON array: the names, the details, and then more.
func encodeRequests(cmd *engine.Command, script *lua.Script, reqs []*request, more ...string) {
	sentAt, room := now(), 64
	for _, req := range reqs {
		req.sentAt, req.resent = sentAt, cmd.Resent
		req.answered.Store(false)
		room += len(req.name) + len(req.detail) + len(`"","\t\t\t",q`)
	}
	array := append(make([]byte, 0, room), '[')
	for _, req := range reqs {
		array = appendElement(array, req.name)
	}
	for _, req := range reqs {
		array = appendElement(array, req.detail)
	}
	for _, text := range more {
		array = appendElement(array, text)
	}
	array[len(array)-1] = ']'
	cmd.Script = script
	cmd.Key(reqs[0].shard.key)
	cmd.Bytes(array)
}

// appendElement adds a JSON string and a comma. The only control character in text is the tab.
func appendElement(array []byte, text string) []byte {
	array = append(array, '"')
	from := 0
	for i := range len(text) {
		switch text[i] {
		case '\t':
			array, from = append(append(array, text[from:i]...), `\t`...), i+1
		case '"', '\\':
			array, from = append(append(array, text[from:i]...), '\\'), i
		}
	}
	return append(append(array, text[from:]...), `",`...)
}

// acquireLetters is the last argument of acquire.lua.
func acquireLetters(reqs []*request) string {
	letters := make([]byte, 0, batchCapacity+1)
	for _, req := range reqs {
		letters = append(letters, req.letter)
	}
	first := reqs[0]
	if first.checks = int64(now()) >= first.shard.checkedUntil.Load(); first.checks {
		return string(append(letters, 'c'))
	}
	return string(append(letters, '-'))
}

var refusals = map[string]error{
	"ok": nil, "lock_busy": ErrBusy, "lock_not_held": ErrNotHeld, "lock_upgrade": ErrUpgrade,
	"overloaded": errQueueFull, "unknown_format": errUnknownFormat,
}

func decodeAnswers(reply any, reqs []*request, answers []answer) error {
	first := reqs[0]
	usual, lines := answer{sentAt: first.sentAt}, ""
	switch reply := reply.(type) {
	case int64:
		usual.fence = reply
	case string:
		var nowUS string
		nowUS, lines, _ = strings.Cut(reply, "\n")
		usual.fence = number(nowUS)
	case []any:
		usual.refusal = fmt.Errorf("%w: its maxmemory-policy is %v; set it to noeviction or a volatile-* policy", ErrEvictable, fmt.Sprint(reply...))
	default:
		return engine.BadReply(reply)
	}
	if first.checks && usual.refusal == nil {
		first.shard.checkedUntil.Store(int64(first.sentAt + checkEvery))
	}
	for i, req := range reqs {
		answers[i] = usual
		req.answered.Store(true)
	}
	for line := range strings.Lines(lines) {
		values, ok := fourValues(line, " ")
		refusal, known := refusals[values[1]]
		index := number(values[0]) - 1
		if !ok || !known || index < 0 || index >= int64(len(answers)) {
			return engine.BadReply(reply)
		}
		a := answer{refusal: refusal, resent: first.resent, sentAt: first.sentAt, placeMS: number(values[3])}
		if refusal == nil {
			a.fence = number(values[2])
		} else {
			a.retryIn = time.Duration(number(values[2])) * time.Millisecond
		}
		answers[index] = a
	}
	return nil
}

// fourValues splits a line of a reply or of a wake-up.
func fourValues(line, separator string) (values [4]string, ok bool) {
	for i := range 3 {
		values[i], line, ok = strings.Cut(line, separator)
	}
	values[3] = strings.TrimSuffix(line, "\n")
	return values, ok
}

// number reads what a script formatted with %d.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
