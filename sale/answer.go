package sale

import (
	"strings"
	"sync"

	"github.com/stockade-go/stockade/internal/engine"
)

// answer is one caller's part of a reply.
type answer struct {
	*run
	later int64 // how many requests of the run come after this one
}

// run is the values for one request, or for consecutive orders that were decided alike.
type run struct {
	*outcome
	values []any
	first  string // the first value, if that is text

	parse sync.Once
	err   error
}

// outcome is what the callers of one script call share: see sale.finish in lua/sale.lua.
type outcome struct {
	problem       string // if set, the script did nothing
	resent        bool
	nowMS, holdMS int64
	overdue       bool
	position
	wrote bool

	nudge, submit sync.Once
	receipt       *receipt
}

// position is the end of a shard's history.
type position struct {
	seq int64
	id  string
}

// text returns the answer's first value, unless that is a number.
func (a answer) text() string {
	if a.run == nil {
		return ""
	}
	return a.first
}

// refused reports whether a write's answer is a refusal.
func (a answer) refused() bool { return isRefusal(a.text()) }

func isRefusal(text string) bool { return text != "" && text[0] != '+' && text[0] != '=' }

// refusal returns the error of an answer that is one.
func (a answer) refusal() error {
	a.parse.Do(func() { a.err = parseRefusal(a.first) })
	return a.err
}

func (a answer) soldOut() bool { return strings.HasPrefix(a.text(), "sold_out\t") }

// A splitter cuts the next run off a reply. It returns the run's values, the
// number of requests that share them (0 for a bad reply), and the rest of the reply.
type splitter func(reply []any, req *request) (values []any, requests int, rest []any)

func splitOrders(reply []any, req *request) (values []any, requests int, rest []any) {
	if len(reply) < 2 {
		return nil, 0, nil
	}
	size := 1
	if !isRefusal(text(reply[1])) {
		size += int(req.lineCount)
	}
	values, requests, rest = cut(reply[1:], size)
	return values, requests * int(integer(reply[0])), rest
}

// cut is a splitter's answer for one request with size values.
func cut(reply []any, size int) (values []any, requests int, rest []any) {
	if size > len(reply) {
		return nil, 0, nil
	}
	return reply[:size], 1, reply[size:]
}

func decode(reply any, reqs []request, answers []answer, split splitter) error {
	const trailerSize = 6
	shared := &outcome{resent: reqs[0].rerun, problem: text(reply)}
	values, _ := reply.([]any)
	if shared.problem != "" {
		split = func([]any, *request) ([]any, int, []any) { return nil, len(reqs), nil }
	} else if len(values) < trailerSize {
		return engine.BadReply(reply)
	} else {
		trailer := values[len(values)-trailerSize:]
		values = values[:len(values)-trailerSize]
		shared.nowMS, shared.holdMS, shared.overdue = integer(trailer[0]), integer(trailer[1]), integer(trailer[2]) == 1
		shared.seq, shared.wrote, shared.id = integer(trailer[3]), integer(trailer[4]) == 1, text(trailer[5])
	}
	runs := 0
	for first := 0; first < len(reqs); runs++ {
		var count int
		next := &run{outcome: shared}
		if next.values, count, values = split(values, &reqs[first]); count < 1 || first+count > len(reqs) {
			return engine.BadReply(reply)
		}
		if len(next.values) > 0 {
			next.first = text(next.values[0])
		}
		for i := range count {
			answers[first+i] = answer{run: next, later: int64(count - 1 - i)}
		}
		first += count
	}
	if sh, varied := reqs[0].shard, 4*runs > len(reqs); reqs[0].args == nil && len(reqs) >= 8 && sh.varied.Load() != varied {
		sh.varied.Store(varied)
	}
	return nil
}

func integer(value any) int64 {
	n, _ := value.(int64)
	return n
}

func text(value any) string {
	s, _ := value.(string)
	return s
}
