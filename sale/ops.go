package sale

import (
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/lua"
)

// ops are the batchers of the Lua entry files.
type ops struct {
	order, change, read, manage      *engine.Batcher[request, answer]
	copy, restore, control, registry *engine.Batcher[plainRequest, any]
}

// A unit of weight is the work of one order in a run of like ones.
const batchCapacity = 250

func newOps(e *engine.Engine) ops {
	business := func(entry string, encode func(*engine.Command, []request), split splitter) *engine.Batcher[request, answer] {
		script := scripts.Script(entry)
		return engine.NewBatcher(e, engine.Op[request, answer]{
			Name: "sale." + entry, Capacity: batchCapacity,
			Encode: func(cmd *engine.Command, reqs []request) {
				encodeHead(cmd, script, reqs)
				encode(cmd, reqs)
			},
			Decode: func(reply any, reqs []request, answers []answer) error { return decode(reply, reqs, answers, split) },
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
		order:    business("order", encodeOrders, splitOrders),
		change:   business("change", encodeArgs, func(reply []any, _ *request) ([]any, int, []any) { return cut(reply, 1) }),
		read:     business("read", encodeArgs, func(reply []any, req *request) ([]any, int, []any) { return cut(reply, len(req.args)) }),
		manage:   business("manage", encodeArgs, func(reply []any, _ *request) ([]any, int, []any) { return cut(reply, len(reply)) }),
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
	// mayWrite means that the caller may repeat the request to learn whether it happened.
	mayWrite bool
}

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
	// See sale.commit in lua/sale.lua.
	switch committed := sh.view.durability == Committed; {
	case cmd.Awaited:
		cmd.Arg("w")
	case committed && rerun:
		cmd.Arg("f")
	case committed && reqs[0].mayWrite:
		cmd.Arg("c")
	default:
		cmd.Arg("")
	}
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
	room := 0
	for i := range reqs {
		room += max(len(reqs[i].buyer), len(reqs[i].id)) + len(`"",`)
	}
	buyers, ids, lengths := make([]byte, 0, room+1), make([]byte, 0, room+1), make([]byte, 0, 8)
	separator := byte('[')
	for i := range reqs {
		buyers, ids = appendJSON(append(buyers, separator), reqs[i].buyer), appendJSON(append(ids, separator), reqs[i].id)
		separator = ','
		if i == 0 || reqs[i].terms != reqs[i-1].terms {
			lengths = append(lengths, 0)
		}
		lengths[len(lengths)-1]++ // batchCapacity is below 256
	}
	cmd.Bytes(append(buyers, ']'))
	cmd.Bytes(append(ids, ']'))
	cmd.Bytes(lengths)
	first := 0
	for _, length := range lengths {
		cmd.Ref(&reqs[first].terms)
		first += int(length)
	}
}

// appendJSON quotes a name, which has no control characters.
func appendJSON(text []byte, name string) []byte {
	text = append(text, '"')
	for i := range len(name) {
		if name[i] == '"' || name[i] == '\\' {
			text = append(text, '\\')
		}
		text = append(text, name[i])
	}
	return append(text, '"')
}
