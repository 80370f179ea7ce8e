package limit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// operation has the numbers that group.lua knows.
type operation uint8

const (
	opTake operation = iota + 1
	opTakeOnce
	opPeek
	opReset
	opRefund
	opCharge
	opChargeOnce
)

// wholeTake is receipts.ALL.
const wholeTake = 1 << 53

// request is one call on a Limiter. It is copied into a batch, so its size shows in the speed.
type request struct {
	limiter *Limiter
	terms   *string
	cost    int64
	// cells are the Redis keys of each rule's state and then, with an id, of its receipt.
	cells []string
	// loans, at the hub, has what the home of each cell answered, if it was asked.
	loans     *[]string
	op        operation
	scattered bool // the cells are in more than one shard
}

func (l *Limiter) newRequest(op operation, key string, cost int64, options []Option) (request, error) {
	// Lua is exact only so far, and any higher cost is refused alike.
	req := request{limiter: l, op: op, cost: min(cost, MaxLimit+1)}
	if hot := l.hot.Load(); hot != nil && hot.key == key && len(options) == 0 {
		req.cells, req.scattered = hot.cells, hot.scattered
		return req, nil
	}
	id, err := l.checkOptions(options)
	if err != nil {
		return request{}, err
	}
	cellCount := len(l.rules)
	if id != "" && op != opPeek && op != opReset {
		id, cellCount = colonEscaper.Replace(id)+":", 2*cellCount
		switch op {
		case opTake:
			req.op = opTakeOnce
		case opCharge:
			req.op = opChargeOnce
		default:
		}
	}
	req.cells = make([]string, cellCount)

	lastKey, shard := "", -1
	for i := range l.rules {
		r := &l.rules[i]
		ruleKey := cmp.Or(r.Key, key)
		for _, option := range options {
			if option.rule == r.Name {
				ruleKey = option.value
			}
		}
		if i == 0 || ruleKey != lastKey {
			if err := engine.CheckName("the key", ruleKey, MaxKeyBytes); err != nil {
				return request{}, fmt.Errorf("%w (rule %q)", err, r.Name)
			}
			next := shardOf(ruleKey)
			req.scattered = req.scattered || i > 0 && next != shard
			lastKey, shard = ruleKey, next
		}
		req.cells[i] = l.service.stateKeys[shard] + r.keyPart + ruleKey
		if cellCount > len(l.rules) {
			req.cells[len(l.rules)+i] = l.service.receiptKeys[shard] + r.keyPart + id + ruleKey
		}
	}
	if len(options) == 0 && rand.N(64) == 0 {
		l.hot.Store(&hotKey{key: key, cells: req.cells, scattered: req.scattered})
	}
	return req, nil
}

// hotKey is a sampled key with its cells, which spares the calls on a busy key from building them.
type hotKey struct {
	key       string
	cells     []string
	scattered bool
}

func (l *Limiter) checkOptions(options []Option) (id string, err error) {
	for _, option := range options {
		if option.isID {
			if err := engine.CheckName("the id", option.value, maxNameBytes); err != nil {
				return "", err
			}
			id = option.value
		} else if indexOf(l.rules, option.rule) < 0 {
			return "", engine.Invalidf("a key is given for the rule %q, which the limiter does not have", option.rule)
		}
	}
	return id, nil
}

func (l *Limiter) termsAt(now time.Time) *string {
	terms := make([]byte, 0, 128)
	for i := range l.rules {
		terms = l.rules[i].appendTerms(terms, now)
	}
	return new(string(terms))
}

func (r *request) call(key string, rulesWeight int) engine.Call {
	call := engine.Call{Key: key, Weight: rulesWeight + len(r.cells) - len(r.limiter.rules), Effect: engine.Idempotent}
	switch r.op {
	case opTake, opCharge:
		call.Effect = engine.Once
	case opPeek:
		call.Effect = engine.ReadOnly
	case opTakeOnce, opChargeOnce, opReset, opRefund:
	}
	return call
}

// maxDetours bounds the attempts that only teach a call where or when it is.
const maxDetours = 8

var errUnsettled = errors.New("the clocks of the Redis nodes disagree or keep jumping")

// run has Redis decide a request, wherever its cells are.
func (s *service) run(ctx context.Context, req *request) (verdict, error) {
	atHub := req.scattered && s.engine.Slotted()
	if atHub {
		if err := s.borrowAhead(ctx, req); err != nil {
			return verdict{}, err
		}
	}
	for range maxDetours {
		if req.terms = req.limiter.terms; req.terms == nil {
			req.terms = req.limiter.termsAt(s.now())
		}
		var answer verdict
		var err error
		if atHub {
			answer, err = s.runAtHub(ctx, req)
		} else {
			answer, err = s.runAtHome(ctx, req)
		}
		if err != nil {
			return verdict{}, err
		}

		switch answer.outcome {
		case "", "replayed":
			return answer, nil
		case "gathered":
			if atHub {
				if err := s.borrow(ctx, req, answer.wanted); err != nil {
					return verdict{}, err
				}
			}
			atHub = true
		case "other_period":
			s.clockSkew.Store(int64(time.Until(time.UnixMicro(answer.detail))))
		default:
			return verdict{}, outcomeError(answer.outcome)
		}
	}
	return verdict{}, engine.Unavailable(errUnsettled)
}

func (s *service) runAtHome(ctx context.Context, req *request) (verdict, error) {
	call := req.call(req.cells[0], len(req.limiter.rules)+req.limiter.logs)
	call.Group, call.Divisible = req.scriptAtHome().SHA, len(req.cells) > 1
	if req.scattered {
		call.Group = "scattered" // a proxy's CROSSSLOT must not hold up the others
	}
	answer, err := s.home.Do(ctx, call, *req)
	if err != nil && outOfReach(err) {
		return verdict{outcome: "gathered"}, nil
	}
	return answer, err
}

func outcomeError(outcome string) error {
	switch outcome {
	case "id_conflict":
		return ErrIDConflict
	case "over_refund":
		return ErrOverRefund
	case "out_of_bounds":
		return ErrOutOfBounds
	case "unreadable":
		return fmt.Errorf("%w, or a newer format than this release reads", engine.ErrWrongType)
	}
	return engine.Unknown(engine.BadReply(outcome))
}
