package limit

import (
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

// verdict is the script's answer to one request.
type verdict struct {
	outcome string // empty for a plain yes or no; see decide.lua
	rules   []RuleStatus
	detail  int64  // the units of a refund; with "other_period", the server's microseconds
	wanted  uint32 // with "gathered" at the hub: a bit for each cell that needs a loan
	passed  bool
}

func (v *verdict) decision() Decision {
	d := summarise(v.passed, v.rules)
	d.Replayed = v.outcome == "replayed"
	return d
}

func (v *verdict) refund() Refunded {
	return Refunded{Units: v.detail, Replayed: v.outcome == "replayed", Rules: v.rules}
}

var homeOp = engine.Op[request, verdict]{
	Name:     "limit.decide",
	Capacity: 256,
	Encode: func(cmd *engine.Command, reqs []request) {
		cmd.Script = reqs[0].scriptAtHome()
		for run := range runs(reqs) {
			for i := range run[0].cells {
				cmd.Key(run[0].cells[i])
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

func (r *request) sameTerms(other *request) bool {
	return r.op == other.op && r.cost == other.cost && (r.terms == other.terms || *r.terms == *other.terms)
}

// runs splits reqs into runs of equal takes or peeks, which the script decides
// in one step. That is what makes a hot key cheap.
func runs(reqs []request) iter.Seq[[]request] {
	return func(yield func([]request) bool) {
		for rest := reqs; len(rest) > 0; {
			first, length := &rest[0], 1
			if (first.op == opTake || first.op == opPeek) && first.loans == nil {
				for length < len(rest) && rest[length].loans == nil &&
					slices.Equal(first.cells, rest[length].cells) && first.sameTerms(&rest[length]) {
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
		cmd.Ref(like[0].terms)
		cmd.Bytes(binary.BigEndian.AppendUint16(group, uint16(len(like))))
	}
	for run := range runs(reqs) {
		if count > 0 && (len(run) != len(like) || !run[0].sameTerms(&like[0])) {
			flush()
			count = 0
		}
		like = run
		count++
	}
	flush()
}

func decodeVerdicts(reply any, reqs []request, verdicts []verdict) error {
	ruleCount := 0
	for i := range reqs {
		ruleCount += len(reqs[i].limiter.rules)
	}
	values, statuses := newPacked(reply), make([]RuleStatus, ruleCount)

	for run := range runs(reqs) {
		outcome := values.word()
		width := len(run[0].limiter.rules)
		size := 1 + 3*width
		if outcome != "" && outcome != "replayed" {
			size = 2
		}
		if values.len() < size {
			return engine.BadReply(reply)
		}
		passed := values.number(0)
		for i := range run {
			v := &verdicts[i]
			v.outcome, v.passed = outcome, int64(i) < passed || outcome == "replayed"
			if size == 2 {
				v.detail = values.number(1)
				continue
			}
			v.rules, statuses = statuses[:width:width], statuses[width:]
			v.readRules(&run[i], &values, max(passed-1-int64(i), 0))
		}
		values.skip(size)
		verdicts = verdicts[len(run):]
	}
	return nil
}

// readRules fills in the statuses from numbers that describe the end of a run,
// in which more requests passed after this one.
func (v *verdict) readRules(req *request, values *packed, passedAfter int64) {
	for i := range v.rules {
		remaining, detail, resetUS := values.number(3*i+1), values.number(3*i+2), values.number(3*i+3)
		banned := remaining < 0
		if banned {
			remaining = -1 - remaining
		}
		status := &v.rules[i]
		status.Name, status.Remaining = req.limiter.rules[i].Name, remaining
		status.ResetAfter = time.Duration(resetUS) * time.Microsecond
		switch {
		case req.op == opRefund:
			v.detail = max(v.detail, detail)
		case !v.passed:
			status.RetryAfter, status.Never = time.Duration(max(detail, 0))*time.Microsecond, detail < 0
			if status.Banned = banned; banned {
				status.Remaining = 0
			}
		case req.op == opTake:
			status.Remaining += passedAfter * req.cost
		}
	}
}
