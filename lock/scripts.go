package lock

import (
	"embed"
	"fmt"
	"slices"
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

func (r *request) isDueForCheck() bool { return int64(r.sentAt) >= r.shard.checkedUntil.Load() }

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
			encodeRequests(cmd, acquireScript, reqs, queueMS)
			if reqs[0].checks = slices.ContainsFunc(reqs, (*request).isDueForCheck); reqs[0].checks {
				cmd.Arg("check")
			}
		}),
		renew:   batcher("lock.renew", func(cmd *engine.Command, reqs []*request) { encodeRequests(cmd, renewScript, reqs, "") }),
		release: batcher("lock.release", func(cmd *engine.Command, reqs []*request) { encodeRequests(cmd, releaseScript, reqs, "") }),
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

// byShard lists the indexes of a batch's requests for each shard that has any.
func byShard(reqs []*request, indexes []int, parts [][]int) [][]int {
	for number := range shardCount {
		from := len(indexes)
		for i, req := range reqs {
			if req.shard.number == number {
				indexes = append(indexes, i)
			}
		}
		if len(indexes) > from {
			parts = append(parts, indexes[from:])
		}
	}
	return parts
}

// encodeRequests writes the JSON of shards.lua. Only acquires have a queueMS.
func encodeRequests(cmd *engine.Command, script *lua.Script, reqs []*request, queueMS string) {
	sentAt, room := now(), 64
	for _, req := range reqs {
		req.sentAt, req.resent = sentAt, cmd.Resent
		req.answered.Store(false)
		room += len(req.name) + len(req.detail) + len(`"","\t\t\t",q`)
	}
	cmd.Script = script
	array := append(make([]byte, 0, room), '[')
	for _, part := range byShard(reqs, make([]int, 0, batchCapacity), make([][]int, 0, shardCount)) {
		cmd.Key(reqs[part[0]].shard.key)
		array = append(array, '[')
		for _, i := range part {
			array = appendElement(array, reqs[i].name)
		}
		for _, i := range part {
			array = appendElement(array, reqs[i].detail)
		}
		if queueMS != "" {
			array = append(appendElement(array, queueMS), '"')
			for _, i := range part {
				array = append(array, reqs[i].letter)
			}
			array = append(array, `",`...)
		}
		array = append(closeArray(array), ',')
	}
	cmd.Bytes(closeArray(array))
}

// closeArray replaces the comma after the last element.
func closeArray(array []byte) []byte { return append(array[:len(array)-1], ']') }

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

var refusals = map[string]error{
	"ok": nil, "lock_busy": ErrBusy, "lock_not_held": ErrNotHeld, "lock_upgrade": ErrUpgrade,
	"overloaded": errQueueFull, "unknown_format": errUnknownFormat, "wrong_type": errNotAHash,
}

func decodeAnswers(reply any, reqs []*request, answers []answer) error {
	first := reqs[0]
	usual := answer{sentAt: first.sentAt}
	var linesByShard []any
	switch reply := reply.(type) {
	case int64:
		usual.fence = reply
	case string:
		usual.refusal = fmt.Errorf("%w: its maxmemory-policy is %v; set it to noeviction or a volatile-* policy", ErrEvictable, reply)
	case []any:
		if len(reply) != 1+shardCount {
			return engine.BadReply(reply)
		}
		usual.fence, _ = reply[0].(int64)
		linesByShard = reply[1:]
	default:
		return engine.BadReply(reply)
	}
	for i, req := range reqs {
		answers[i] = usual
		req.answered.Store(true)
		if first.checks && usual.refusal == nil {
			req.shard.checkedUntil.Store(int64(first.sentAt + checkEvery))
		}
	}
	if linesByShard == nil {
		return nil
	}
	for n, part := range byShard(reqs, make([]int, 0, batchCapacity), make([][]int, 0, shardCount)) {
		lines, _ := linesByShard[n].(string)
		for line := range strings.Lines(lines) {
			index, a, ok := decodeLine(line)
			if !ok || index < 0 || index >= len(part) {
				return engine.BadReply(reply)
			}
			a.resent, a.sentAt = first.resent, first.sentAt
			answers[part[index]] = a
		}
	}
	return nil
}

// decodeLine reads a line of batch.lua. The index counts a shard's requests from 0.
func decodeLine(line string) (index int, a answer, ok bool) {
	values, isWhole := fourValues(line, " ")
	refusal, isKnown := refusals[values[1]]
	a = answer{refusal: refusal, placeMS: number(values[3])}
	if refusal == nil {
		a.fence = number(values[2])
	} else {
		a.retryIn = time.Duration(number(values[2])) * time.Millisecond
	}
	return int(number(values[0])) - 1, a, isWhole && isKnown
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
