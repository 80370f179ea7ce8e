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

// operation is an index into OPERATIONS in group.lua.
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

// wholeTake, as the units of a refund, is ALL in receipts.lua.
const wholeTake = 1 << 53

// request is one call on a Limiter. It is copied into a batch, so its size shows in the speed.
type request struct {
	limiter      *Limiter
	encodedRules *string
	cost         int64
	// keys hold each rule's state and then, with an id, of its receipt.
	keys []string
	// loans, at the hub, has what each key answered, if it was asked.
	loans      *[]string
	op         operation
	crossShard bool // the keys are in more than one shard
}

func (l *Limiter) newRequest(op operation, key string, cost int64, options []Option) (request, error) {
	// Lua's numbers are exact only up to 2^53, and every cost above MaxLimit gets the same refusal.
	req := request{limiter: l, op: op, cost: min(cost, MaxLimit+1)}
	if hot := l.hot.Load(); hot != nil && hot.key == key && len(options) == 0 {
		req.keys, req.crossShard = hot.keys, hot.crossShard
		return req, nil
	}
	id, err := l.checkOptions(options)
	if err != nil {
		return request{}, err
	}
	keyCount := len(l.rules)
	if id != "" && op != opPeek && op != opReset {
		id, keyCount = colonEscaper.Replace(id)+":", 2*keyCount
		switch op {
		case opTake:
			req.op = opTakeOnce
		case opCharge:
			req.op = opChargeOnce
		default:
		}
	}
	req.keys = make([]string, keyCount)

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
			req.crossShard = req.crossShard || i > 0 && next != shard
			lastKey, shard = ruleKey, next
		}
		req.keys[i] = l.service.stateKeys[shard] + r.keyPart + ruleKey
		if keyCount > len(l.rules) {
			req.keys[len(l.rules)+i] = l.service.receiptKeys[shard] + r.keyPart + id + ruleKey
		}
	}
	if len(options) == 0 && rand.N(64) == 0 {
		l.hot.Store(&hotKey{key: key, keys: req.keys, crossShard: req.crossShard})
	}
	return req, nil
}

// hotKey is a sampled key with its Redis keys, which spares the calls on a busy key from building them.
type hotKey struct {
	key        string
	keys       []string
	crossShard bool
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

func (l *Limiter) encodeRules(now time.Time) *string {
	encodedRules := make([]byte, 0, 128)
	for i := range l.rules {
		encodedRules = l.rules[i].appendEncoded(encodedRules, now)
	}
	return new(string(encodedRules))
}

func (r *request) call(key string, rulesWeight int) engine.Call {
	call := engine.Call{Key: key, Weight: rulesWeight + len(r.keys) - len(r.limiter.rules), Effect: engine.Idempotent}
	switch r.op {
	case opTake, opCharge:
		call.Effect = engine.Once
	case opPeek:
		call.Effect = engine.ReadOnly
	case opTakeOnce, opChargeOnce, opReset, opRefund:
	}
	return call
}

// maxRedirects bounds the attempts that only learn that a count is at the hub, or what Redis's clock says.
const maxRedirects = 8

var errClocksDisagree = errors.New("the clocks of the Redis nodes disagree or keep jumping")

// run has Redis decide a request, wherever its counts are.
func (s *service) run(ctx context.Context, req *request) (verdict, error) {
	atHub := req.crossShard && s.engine.Slotted()
	if atHub {
		if err := s.borrowAhead(ctx, req); err != nil {
			return verdict{}, err
		}
	}
	for range maxRedirects {
		if req.encodedRules = req.limiter.encodedRules; req.encodedRules == nil {
			req.encodedRules = req.limiter.encodeRules(s.now())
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
		case outcomeGathered:
			if atHub {
				if err := s.borrow(ctx, req, answer.wanted); err != nil {
					return verdict{}, err
				}
			}
			atHub = true
		case outcomeOtherPeriod:
			s.clockSkew.Store(int64(time.Until(time.UnixMicro(answer.detail))))
		default:
			return verdict{}, outcomeError(answer.outcome)
		}
	}
	return verdict{}, engine.Unavailable(errClocksDisagree)
}

func (s *service) runAtHome(ctx context.Context, req *request) (verdict, error) {
	call := req.call(req.keys[0], len(req.limiter.rules)+req.limiter.logs)
	call.Group, call.Divisible = req.scriptAtHome().SHA, len(req.keys) > 1
	if req.crossShard {
		call.Group = "crossShard" // a proxy's CROSSSLOT must not hold up the others
	}
	answer, err := s.home.Do(ctx, call, *req)
	if err != nil && isCrossSlot(err) {
		return verdict{outcome: outcomeGathered}, nil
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
