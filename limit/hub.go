package limit

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Each count and each receipt has a Redis key of its own, where it is "at home". Those
// spread over a Cluster, but one script cannot reach keys in different slots. For such a
// request each key lends its value to the hub, a single hash, and points later calls there.
// A value is thus in one place at a time, and every decision is still one script.

// shortestLoan covers a receipt's shortest life.
const shortestLoan = 10 * time.Second

// isCrossSlot reports whether Redis declined to run a script on these keys together.
func isCrossSlot(err error) bool {
	return errors.Is(err, engine.ErrUnavailable) && (redis.HasErrorPrefix(err, "CROSSSLOT") || redis.IsTryAgainError(err))
}

// loanNeeded is how long the value of the key at an index must stay at the hub after the request.
func (r *request) loanNeeded(index int) time.Duration {
	rule := &r.limiter.rules[index%len(r.limiter.rules)]
	needed := max(rule.memory(), rule.Ban, shortestLoan)
	if r.op == opCharge || r.op == opChargeOnce {
		needed += rule.repayment(r.cost)
	}
	return needed
}

// borrowAhead borrows the values that the limiter's calls have lately not found at the hub,
// which spares new keys a wasted visit. One call in 16 borrows nothing, to keep that up to date.
func (s *service) borrowAhead(ctx context.Context, req *request) error {
	notAtHub := req.limiter.notAtHub.Load()
	if notAtHub == 0 || rand.N(16) == 0 {
		return nil
	}
	return s.borrow(ctx, req, notAtHub)
}

func (s *service) runAtHub(ctx context.Context, req *request) (verdict, error) {
	answer, err := s.hub.Do(ctx, req.call(s.hubKey, req.limiter.hubWeight), *req)
	if req.loans == nil {
		req.limiter.notAtHub.Store(answer.wanted)
	}
	return answer, err
}

// borrow asks the wanted keys for loans, for the next attempt to carry.
func (s *service) borrow(ctx context.Context, req *request, wanted uint32) error {
	loans := make([]string, len(req.keys))
	if req.loans != nil {
		copy(loans, *req.loans)
	}
	for i, key := range req.keys {
		if wanted&(1<<i) == 0 {
			continue
		}
		// Twice what is needed, so that a busy key is not lent again for each call.
		ask := loanRequest{key: key, length: 2 * req.loanNeeded(i)}
		// A loan changes no count, so its outcome does not matter to the caller.
		call := engine.Call{Key: key, Effect: engine.ReadOnly, Weight: req.limiter.rules[i%len(req.limiter.rules)].hubWeight()}
		var err error
		if loans[i], err = s.lender.Do(ctx, call, ask); err != nil {
			return err
		}
	}
	req.loans = &loans
	return nil
}

type loanRequest struct {
	key    string
	length time.Duration
}

var lendOp = engine.Op[loanRequest, string]{
	Name:     "limit.lend",
	Capacity: 128,
	Encode: func(cmd *engine.Command, reqs []loanRequest) {
		cmd.Script = lendScript
		for _, req := range reqs {
			cmd.Key(req.key)
		}
		for _, req := range reqs {
			cmd.Int(req.length.Microseconds())
		}
	},
	Decode: func(reply any, _ []loanRequest, loans []string) error {
		values, _ := reply.([]any)
		if len(values) != len(loans) {
			return engine.BadReply(reply)
		}
		for i, value := range values {
			loans[i], _ = value.(string)
		}
		return nil
	},
}

func hubOp(hubKey string) engine.Op[request, verdict] {
	return engine.Op[request, verdict]{
		Name:     "limit.decide_at_hub",
		Capacity: 128,
		Encode: func(cmd *engine.Command, reqs []request) {
			cmd.Script = hubScript
			cmd.Key(hubKey)
			encodeKeys(cmd, reqs)
			encodeGroups(cmd, reqs)
		},
		Decode: decodeAtHub,
	}
}

func encodeKeys(cmd *engine.Command, reqs []request) {
	count := 0
	for run := range runs(reqs) {
		count += len(run[0].keys)
	}
	cmd.Int(int64(count))
	for run := range runs(reqs) {
		req := &run[0]
		for i := range req.keys {
			cmd.Ref(&req.keys[i])
			cmd.Int(req.loanNeeded(i).Microseconds())
			if req.loans == nil {
				cmd.Arg("")
			} else {
				cmd.Ref(&(*req.loans)[i])
			}
		}
	}
}

func decodeAtHub(reply any, reqs []request, verdicts []verdict) error {
	parts, _ := reply.([]any)
	if len(parts) != 2 {
		return engine.BadReply(reply)
	}
	if err := decodeVerdicts(parts[1], reqs, verdicts); err != nil {
		return err
	}
	wanted, _ := parts[0].([]any)
	index := int64(0)
	for run := range runs(reqs) {
		var bits uint32
		for bit := range run[0].keys {
			if index++; len(wanted) > 0 && wanted[0] == index {
				bits, wanted = bits|1<<bit, wanted[1:]
			}
		}
		for i := range run {
			verdicts[i].wanted = bits
		}
		verdicts = verdicts[len(run):]
	}
	return nil
}
