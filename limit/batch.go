package limit

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

var homeOp = engine.Op[request, verdict]{
	Name:     "limit.decide",
	Capacity: 256,
	Encode: func(cmd *engine.Command, reqs []request) {
		cmd.Script = reqs[0].scriptAtHome()
		for run := range runs(reqs) {
			for i := range run[0].keys {
				cmd.Key(run[0].keys[i])
			}
		}
		if cmd.Script == homeScript {
			cmd.Arg(logFlag(reqs))
		}
		encodeGroups(cmd, reqs)
	},
	Decode: decodeVerdicts,
}

// logFlag is the first argument of at_home.lua.
func logFlag(reqs []request) string {
	if slices.ContainsFunc(reqs, func(r request) bool { return r.limiter.logs > 0 }) {
		return "log"
	}
	return ""
}

func (r *request) scriptAtHome() *lua.Script {
	plainRule := len(r.limiter.rules) == 1 && r.limiter.logs == 0 && r.limiter.rules[0].Ban == 0
	if plainRule && (r.op == opTake || r.op == opTakeOnce) {
		return takeScript
	}
	return homeScript
}

func (r *request) sameOperation(other *request) bool {
	return r.op == other.op && r.cost == other.cost && (r.encodedRules == other.encodedRules || *r.encodedRules == *other.encodedRules)
}

func (r *request) repeats(first *request) bool {
	return r.loans == nil && slices.Equal(r.keys, first.keys) && r.sameOperation(first)
}

// runs splits reqs into runs of equal takes or peeks, which the script decides
// in one step. That is what makes a hot key cheap.
func runs(reqs []request) iter.Seq[[]request] {
	return func(yield func([]request) bool) {
		for rest := reqs; len(rest) > 0; {
			first, length := &rest[0], 1
			if canMerge := (first.op == opTake || first.op == opPeek) && first.loans == nil; canMerge {
				for length < len(rest) && rest[length].repeats(first) {
					length++
				}
			}
			if !yield(rest[:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

// encodeGroups adds the arguments of batch.lua.
func encodeGroups(cmd *engine.Command, reqs []request) {
	var like []request
	count := 0
	flush := func() {
		group := append(make([]byte, 0, 13), byte(like[0].op))
		group = binary.BigEndian.AppendUint64(group, uint64(like[0].cost))
		group = binary.BigEndian.AppendUint16(group, uint16(count))
		cmd.Ref(like[0].encodedRules)
		cmd.Bytes(binary.BigEndian.AppendUint16(group, uint16(len(like))))
	}
	for run := range runs(reqs) {
		if count > 0 && (len(run) != len(like) || !run[0].sameOperation(&like[0])) {
			flush()
			count = 0
		}
		like = run
		count++
	}
	flush()
}
