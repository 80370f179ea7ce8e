package limit

import (
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// The outcomes of decide.lua after which a request is sent again.
const (
	outcomeGathered    = "gathered"     // a value is at the hub or, at the hub, needs a loan
	outcomeOtherPeriod = "other_period" // Redis's clock is in another calendar period than ours
)

// verdict is the script's answer to one request.
type verdict struct {
	outcome string // empty for a plain yes or no; see decide.lua
	rules   []RuleStatus
	detail  int64  // the units of a refund; with outcomeOtherPeriod, the server's microseconds
	wanted  uint32 // with outcomeGathered at the hub: a bit for each key that needs a loan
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

func decodeVerdicts(reply any, reqs []request, verdicts []verdict) error {
	ruleCount := 0
	for i := range reqs {
		ruleCount += len(reqs[i].limiter.rules)
	}
	values, statuses := newPacked(reply), make([]RuleStatus, ruleCount)

	for run := range runs(reqs) {
		outcome := values.word()
		width := len(run[0].limiter.rules)
		size, undecided := 1+3*width, outcome != "" && outcome != "replayed"
		if undecided {
			size = 2 // the outcome and the time
		}
		if values.len() < size {
			return engine.BadReply(reply)
		}
		passed := values.number(0)
		for i := range run {
			v := &verdicts[i]
			v.outcome, v.passed = outcome, int64(i) < passed || outcome == "replayed"
			if undecided {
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
