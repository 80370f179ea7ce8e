// Package limit has rate limits and counters that all processes on one Redis share.
//
// A Limiter checks one or more rules, on one key or on several, all or nothing:
// a refusal charges no rule. A refusal is a Decision, not an error. Package
// httplimit applies a Limiter to an http.Handler.
package limit

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
)

// Refusals that are errors. Each also matches stockade.ErrRefused.
var (
	// ErrLimited is from Wait, when the cost can never fit, or not before the context's deadline.
	ErrLimited = engine.NewError(engine.ErrRefused, "rate_limited", "rate limited")
	// ErrIDConflict means that the id was already used with another cost or delta.
	ErrIDConflict = engine.NewError(engine.ErrRefused, "id_conflict", "the id was already used for another amount")
	// ErrOverRefund means that a refund asks for more than was taken.
	ErrOverRefund = engine.NewError(engine.ErrRefused, "over_refund", "the refund is more than was taken")
	// ErrOutOfBounds means that an add would take a counter past its bound, or out of int64.
	ErrOutOfBounds = engine.NewError(engine.ErrRefused, "out_of_bounds", "the counter would pass its bound")
)

// Config describes a Limiter.
type Config struct {
	// Rules must all have room for a take to pass. Their names must differ.
	Rules []Rule
	// OnOutage is what Take, Peek and Wait do when Redis cannot answer. The default is Fail.
	OnOutage OutagePolicy
	// OutageAfter is how long a call waits for Redis before OnOutage decides. The
	// default is 1 second. It does not apply to Fail.
	OutageAfter time.Duration
}

// Limiter applies a set of rules. It is safe for concurrent use, needs no
// closing, and is cheap enough to make for a single call.
type Limiter struct {
	service      *service
	rules        []rule
	encodedRules *string // the rules as the script reads them; nil if that depends on the date
	logs         int     // how many rules are sliding logs
	hubWeight    int
	onOutage     OutagePolicy
	outageAfter  time.Duration
	hot          atomic.Pointer[hotKey]
	notAtHub     atomic.Uint32 // the keys that a sampled call did not find at the hub
}

// New checks config and returns its Limiter. It does not contact Redis.
func New(client *stockade.Client, config Config) (*Limiter, error) {
	if len(config.Rules) == 0 || len(config.Rules) > MaxRules {
		return nil, engine.Invalidf("there are %d rules; give from 1 to %d", len(config.Rules), MaxRules)
	}
	s, err := serviceOf(client)
	if err != nil {
		return nil, err
	}
	rules := make([]rule, len(config.Rules))
	for i, given := range config.Rules {
		if rules[i], err = checkRule(given); err != nil {
			return nil, err
		}
		if indexOf(rules[:i], given.Name) >= 0 {
			return nil, engine.Invalidf("two rules are named %q", given.Name)
		}
	}
	l := newLimiter(s, rules)
	if err := l.setOutagePolicy(config); err != nil {
		return nil, err
	}
	return l, nil
}

func newLimiter(s *service, rules []rule) *Limiter {
	l := &Limiter{service: s, rules: rules}
	dated := false
	for i := range rules {
		l.hubWeight += rules[i].hubWeight()
		if rules[i].Algorithm == SlidingLog {
			l.logs++
		}
		dated = dated || rules[i].Calendar != ""
	}
	if !dated {
		l.encodedRules = l.encodeRules(time.Time{})
	}
	return l
}

func indexOf(rules []rule, name string) int {
	return slices.IndexFunc(rules, func(r rule) bool { return r.Name == name })
}

// Rules returns the limiter's rules, with the default algorithm filled in.
func (l *Limiter) Rules() []Rule {
	rules := make([]Rule, len(l.rules))
	for i := range rules {
		rules[i] = l.rules[i].Rule
	}
	return rules
}

// Option adjusts one call.
type Option struct {
	isID        bool
	rule, value string
}

// RuleKey gives one rule a key of its own for this call, such as the client's address.
func RuleKey(rule, key string) Option { return Option{rule: rule, value: key} }

// ID names a take, so that repeating it charges nothing more and Refund can give
// it back. The id is remembered while the take counts, and for at least 10
// seconds. A repeat is allowed, so the id must not be of a stranger's choosing.
func ID(id string) Option { return Option{isID: true, value: id} }

// Take charges cost to every rule if all have room for it, and otherwise to none.
// The key may be empty if every rule has its own.
func (l *Limiter) Take(ctx context.Context, key string, cost int64, options ...Option) (Decision, error) {
	return l.decide(ctx, opTake, key, cost, options)
}

// Peek says whether Take would pass, and what remains now. It charges nothing.
func (l *Limiter) Peek(ctx context.Context, key string, cost int64, options ...Option) (Decision, error) {
	return l.decide(ctx, opPeek, key, cost, options)
}

func (l *Limiter) decide(ctx context.Context, op operation, key string, cost int64, options []Option) (Decision, error) {
	ctx, observed := l.service.engine.Begin(ctx, op.name(), l.rules[0].Name)
	decision, err := l.ask(ctx, op, key, cost, options)
	outcome := err
	if err == nil && !decision.Allowed {
		outcome = ErrLimited
	}
	observed.End(&outcome)
	return decision, err
}

func (op operation) name() string {
	switch op {
	case opPeek:
		return "limit.peek"
	case opCharge:
		return "limit.charge"
	default:
		return "limit.take"
	}
}

func (l *Limiter) ask(ctx context.Context, op operation, key string, cost int64, options []Option) (Decision, error) {
	if cost < 1 {
		return Decision{}, engine.Invalidf("the cost is %d; it must be at least 1", cost)
	}
	req, err := l.newRequest(op, key, cost, options)
	if err != nil {
		return Decision{}, err
	}
	if l.onOutage != Fail && op != opCharge {
		return l.decideOrFallBack(ctx, &req)
	}
	answer, err := l.service.run(ctx, &req)
	if err != nil {
		return Decision{}, err
	}
	return answer.decision(), nil
}

// Charge counts units that were already used, such as the tokens of an answer,
// whether or not the rules have room. Later takes are refused until a token bucket
// has refilled the debt, or another rule's window has passed. The Decision is
// always Allowed. With an ID, a charge is safe to repeat and can be refunded.
// OnOutage does not apply: if Redis cannot count the units, that is an error.
func (l *Limiter) Charge(ctx context.Context, key string, units int64, options ...Option) (Decision, error) {
	if units < 1 || units > MaxLimit {
		return Decision{}, engine.Invalidf("the charge is %d; it must be from 1 to %d", units, int64(MaxLimit))
	}
	return l.decide(ctx, opCharge, key, units, options)
}

// Wait takes cost as soon as it fits. If it never can, or not before the
// context's deadline, Wait returns the refusal and ErrLimited at once. Waiters
// are not served in order, and finding no room begins a rule's Ban as in Take.
func (l *Limiter) Wait(ctx context.Context, key string, cost int64, options ...Option) (_ Decision, err error) {
	ctx, op := l.service.engine.Begin(ctx, "limit.wait", l.rules[0].Name)
	defer op.End(&err)
	for refusals := 0; ; refusals++ {
		decision, err := l.Take(ctx, key, cost, options...)
		if err != nil || decision.Allowed {
			return decision, err
		}
		if decision.Never {
			return decision, fmt.Errorf("%w: a cost of %d can never pass rule %q", ErrLimited, cost, decision.RefusedBy)
		}
		// One that keeps losing the race for the next unit is in a crowd, which must thin out.
		pause := decision.RetryAfter
		if refusals > 0 {
			pause += rand.N(min(time.Millisecond<<min(refusals, 10), time.Second))
		}
		if deadline, has := ctx.Deadline(); has {
			left := time.Until(deadline)
			if left <= decision.RetryAfter {
				return decision, fmt.Errorf("%w: rule %q has room in %v, after the deadline", ErrLimited, decision.RefusedBy, decision.RetryAfter)
			}
			pause = min(pause, decision.RetryAfter+(left-decision.RetryAfter)/2)
		}
		if err := engine.Sleep(ctx, pause); err != nil {
			return decision, err
		}
	}
}

// Reset forgets what a key has taken, and lifts its bans. A rule with a Key of its own
// counts for everyone, so it is reset only if that is the key given here or by RuleKey.
func (l *Limiter) Reset(ctx context.Context, key string, options ...Option) (err error) {
	ctx, op := l.service.engine.Begin(ctx, "limit.reset", l.rules[0].Name)
	defer op.End(&err)
	rules := slices.DeleteFunc(slices.Clone(l.rules), func(r rule) bool {
		return r.Key != "" && r.Key != key && !slices.ContainsFunc(options, func(o Option) bool { return o.rule == r.Name })
	})
	if len(rules) == 0 {
		return engine.Invalidf("no rule counts under the key %q", key)
	}
	req, err := newLimiter(l.service, rules).newRequest(opReset, key, 1, options)
	if err == nil {
		_, err = l.service.run(ctx, &req)
	}
	return err
}

// All stands for the whole take, as the units of a Refund.
const All int64 = math.MaxInt64

// Refund gives back units of the take that had this id and these keys. Any
// process may call it. A take is refunded once, and only as far as it still
// counts: an unknown id, or a window that has ended, gives back nothing.
func (l *Limiter) Refund(ctx context.Context, key, id string, units int64, options ...Option) (_ Refunded, err error) {
	ctx, op := l.service.engine.Begin(ctx, "limit.refund", l.rules[0].Name)
	defer op.End(&err)
	if units < 0 {
		return Refunded{}, engine.Invalidf("a refund of %d units is negative", units)
	}
	req, err := l.newRequest(opRefund, key, units, append(slices.Clip(options), ID(id)))
	if err != nil {
		return Refunded{}, err
	}
	if units == All {
		req.cost = wholeTake
	}
	answer, err := l.service.run(ctx, &req)
	if err != nil {
		return Refunded{}, err
	}
	return answer.refund(), nil
}
