package lock

import (
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// action is what a request asks for, in the order in which exchange.lua must run them.
type action uint8

const (
	acquireAction action = iota
	renewAction
	releaseAction

	actionLetters = "anr"
	maxParts      = len(actionLetters) * shardCount
)

// request is one lock's share of a call of exchange.lua.
type request struct {
	shard  *shard
	name   string
	detail string // its second argument
	action action
	letter byte // for acquire.lua

	// The engine's side sets these, even after the caller has left.
	sentAt instant
	checks bool

	// policyChecked means that the eviction policy was read from outside for this acquire.
	policyChecked bool
	resent        bool
	answered      atomic.Bool
}

// answer is what the script said to a request.
type answer struct {
	refusal error
	resent  bool // an earlier attempt may have run
	sentAt  instant
	fence   int64
	// With ErrBusy: when an expiry could change the answer, and the deadline, by
	// the server's clock, of the place in the queue.
	retryIn         time.Duration
	queueDeadlineMS int64
}

// partition sorts the indexes of reqs into parts that have one action on one shard.
// It appends to indexes and parts, so that callers can keep both on the stack.
func partition(reqs []*request, indexes []int, parts [][]int) [][]int {
	partOf := func(req *request) int { return int(req.action)*shardCount + req.shard.number }
	var sizes [maxParts]int
	for _, req := range reqs {
		sizes[partOf(req)]++
	}
	for part, size := range sizes {
		if size == 0 {
			continue
		}
		for i, req := range reqs {
			if partOf(req) == part {
				indexes = append(indexes, i)
			}
		}
		parts = append(parts, indexes[len(indexes)-size:])
	}
	return parts
}

func encodeRequests(cmd *engine.Command, reqs []*request, queueMS string) {
	sentAt, room, checks, scriptReadsPolicy := now(), 96, false, false
	for _, req := range reqs {
		req.sentAt, req.resent = sentAt, cmd.Resent
		req.answered.Store(false)
		room += len(req.name) + len(req.detail) + len(`"","\t\t\t",q`)
		checks = checks || req.action == acquireAction && int64(sentAt) >= req.shard.checkedUntil.Load()
		scriptReadsPolicy = scriptReadsPolicy || req.action == acquireAction && !req.policyChecked
	}
	reqs[0].checks = checks

	cmd.Script = exchangeScript
	array, actions := append(make([]byte, 0, room), '['), make([]byte, 0, maxParts)
	for _, part := range partition(reqs, make([]int, 0, batchCapacity), make([][]int, 0, maxParts)) {
		first := reqs[part[0]]
		cmd.Key(first.shard.key)
		array, actions = appendPart(array, reqs, part, queueMS), append(actions, actionLetters[first.action])
	}
	array = strconv.AppendBool(appendElement(array, string(actions)), checks)
	if checks && scriptReadsPolicy {
		array = append(array, ",true"...)
	}
	cmd.Bytes(append(array, ']'))
}

// appendPart adds a part's args as a JSON array, and a comma.
func appendPart(array []byte, reqs []*request, part []int, queueMS string) []byte {
	array = append(array, '[')
	for _, i := range part {
		array = appendElement(array, reqs[i].name)
	}
	for _, i := range part {
		array = appendElement(array, reqs[i].detail)
	}
	if reqs[part[0]].action != acquireAction {
		return append(array[:len(array)-1], "],"...)
	}
	array = append(appendElement(array, queueMS), '"')
	for _, i := range part {
		array = append(array, reqs[i].letter)
	}
	return append(array, `"],`...)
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

var refusals = map[string]error{
	"ok": nil, "lock_busy": ErrBusy, "lock_not_held": ErrNotHeld, "lock_upgrade": ErrUpgrade,
	"overloaded": errQueueFull, "unknown_format": errUnknownFormat, "wrong_type": errNotAHash,
}

func decodeAnswers(reply any, reqs []*request, answers []answer) error {
	head := reply
	unusual, _ := reply.([]any)
	if len(unusual) > 2 {
		head = unusual[0]
	}
	nowUS, ok := head.(int64)
	if !ok {
		return engine.BadReply(reply)
	}
	var evictable error
	if unusual != nil {
		policy, _ := unusual[1].(string)
		evictable = policyRefusal(policy)
	}

	first := reqs[0]
	for i, req := range reqs {
		answers[i] = answer{sentAt: first.sentAt, fence: nowUS}
		req.answered.Store(true)
		if req.action == acquireAction {
			answers[i].refusal = evictable
		}
		if first.checks && evictable == nil {
			req.shard.checkedUntil.Store(int64(first.sentAt + checkEvery))
		}
	}
	if unusual != nil && !decodeParts(unusual[2:], reqs, answers) {
		return engine.BadReply(reply)
	}
	return nil
}

// decodeParts replaces the answers that were not the usual one.
func decodeParts(replies []any, reqs []*request, answers []answer) (ok bool) {
	parts := partition(reqs, make([]int, 0, batchCapacity), make([][]int, 0, maxParts))
	if len(replies) != len(parts) {
		return false
	}
	for n, part := range parts {
		lines, _ := replies[n].(string)
		for line := range strings.Lines(lines) {
			index, a, ok := decodeLine(line)
			if !ok || index < 0 || index >= len(part) {
				return false
			}
			a.resent, a.sentAt = reqs[0].resent, reqs[0].sentAt
			answers[part[index]] = a
		}
	}
	return true
}

// decodeLine reads a line of batch.lua. The index counts a part's requests from 0.
func decodeLine(line string) (index int, a answer, ok bool) {
	values, isWhole := fourValues(line, " ")
	refusal, isKnown := refusals[values[1]]
	a = answer{refusal: refusal, queueDeadlineMS: number(values[3])}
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
