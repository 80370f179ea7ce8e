package sale

import (
	"strings"
	"sync"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/lua"
)

// ops are the batchers of the Lua entry files.
type ops struct {
	order, change, read, manage      *engine.Batcher[request, answer]
	copy, restore, control, registry *engine.Batcher[plainRequest, any]
}

// A unit of weight is the work of a buyer's first order of one line.
const batchCapacity = 192

func newOps(e *engine.Engine) ops {
	business := func(entry string, encode func(*engine.Command, []request), size func([]any, *request) int) *engine.Batcher[request, answer] {
		script := scripts.Script(entry)
		return engine.NewBatcher(e, engine.Op[request, answer]{
			Name: "sale." + entry, Capacity: batchCapacity,
			Encode: func(cmd *engine.Command, reqs []request) {
				encodeHead(cmd, script, reqs)
				encode(cmd, reqs)
			},
			Decode: func(reply any, reqs []request, answers []answer) error { return decode(reply, reqs, answers, size) },
		})
	}
	plain := func(entry string) *engine.Batcher[plainRequest, any] {
		script := scripts.Script(entry)
		return engine.NewBatcher(e, engine.Op[plainRequest, any]{
			Name: "sale." + entry, Capacity: batchCapacity,
			Encode: func(cmd *engine.Command, reqs []plainRequest) {
				cmd.Script = script
				cmd.Key(reqs[0].key)
				appendRefs(cmd, reqs[0].args)
			},
			Decode: func(reply any, _ []plainRequest, results []any) error {
				results[0] = reply
				return nil
			},
		})
	}
	return ops{
		order:    business("order", encodeOrders, sizeOfOrder),
		change:   business("change", encodeArgs, func([]any, *request) int { return 1 }),
		read:     business("read", encodeArgs, func(_ []any, req *request) int { return len(req.args) }),
		manage:   business("manage", encodeArgs, func(rest []any, _ *request) int { return len(rest) }),
		copy:     plain("copy"),
		restore:  plain("restore"),
		control:  plain("control"),
		registry: plain("registry"),
	}
}

// plainRequest is a script call of its own, whose reply the caller decodes.
type plainRequest struct {
	key  string
	args []string
}

// request is one caller's part of a script call on a shard.
type request struct {
	shard *shard
	args  []string

	// An order has these in place of args.
	buyer, id, terms string
	lineCount        int32

	// rerun means that an earlier attempt may have run on a primary that is now lost.
	rerun bool
}

// answer is one caller's part of the reply.
type answer struct {
	values []any
	*outcome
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
	if len(a.values) == 0 {
		return ""
	}
	text, _ := a.values[0].(string)
	return text
}

// refused reports whether a write's answer is a refusal.
func (a answer) refused() bool {
	text := a.text()
	return text != "" && text[0] != '+' && text[0] != '='
}

func (a answer) soldOut() bool { return strings.HasPrefix(a.text(), "sold_out\t") }

func encodeHead(cmd *engine.Command, script *lua.Script, reqs []request) {
	cmd.Script = script
	sh := reqs[0].shard
	cmd.Key(sh.key)
	cmd.Ref(&sh.identity)
	rerun := cmd.Resent
	for i := range reqs {
		rerun = rerun || reqs[i].rerun
	}
	// Decode learns of it from here. Callers keep their own copies of requests.
	reqs[0].rerun = cmd.Resent
	flags := ""
	if rerun && sh.view.durability == Committed {
		flags = "f"
	}
	if cmd.Awaited {
		flags += "w"
	}
	cmd.Arg(flags)
}

func appendRefs(cmd *engine.Command, args []string) {
	for i := range args {
		cmd.Ref(&args[i])
	}
}

func encodeArgs(cmd *engine.Command, reqs []request) {
	for i := range reqs {
		appendRefs(cmd, reqs[i].args)
	}
}

func encodeOrders(cmd *engine.Command, reqs []request) {
	choices := make([]byte, len(reqs)) // batchCapacity is below 256
	cmd.Bytes(choices)
	offered := []*string{&reqs[0].terms}
	var others map[string]byte
	for i := range reqs {
		req := &reqs[i]
		cmd.Ref(&req.buyer)
		cmd.Ref(&req.id)
		if choices[i] = 1; req.terms == reqs[0].terms {
			continue
		}
		if others == nil {
			others = map[string]byte{}
		}
		if others[req.terms] == 0 {
			offered = append(offered, &req.terms)
			others[req.terms] = byte(len(offered)) //nolint:gosec // See above.
		}
		choices[i] = others[req.terms]
	}
	for _, terms := range offered {
		cmd.Ref(terms)
	}
}

func sizeOfOrder(rest []any, req *request) int {
	first := answer{values: rest}
	switch {
	case first.refused():
		return 1
	case first.text() != "":
		return 1 + int(req.lineCount)
	}
	return int(req.lineCount)
}

func decode(reply any, reqs []request, answers []answer, size func([]any, *request) int) error {
	const trailerSize = 6
	shared := &outcome{resent: reqs[0].rerun}
	values, _ := reply.([]any)
	if shared.problem, _ = reply.(string); shared.problem == "" {
		if len(values) < trailerSize {
			return engine.BadReply(reply)
		}
		trailer := values[len(values)-trailerSize:]
		values = values[:len(values)-trailerSize]
		shared.nowMS, shared.holdMS, shared.overdue = integer(trailer[0]), integer(trailer[1]), integer(trailer[2]) == 1
		shared.seq, shared.wrote, shared.id = integer(trailer[3]), integer(trailer[4]) == 1, text(trailer[5])
	}
	for i := range reqs {
		answers[i].outcome = shared
		if shared.problem == "" {
			count := size(values, &reqs[i])
			if count > len(values) {
				return engine.BadReply(reply)
			}
			answers[i].values, values = values[:count], values[count:]
		}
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
