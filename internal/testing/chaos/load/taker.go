package load

import (
	"context"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/limit"
)

const (
	// SharedLimit is what each key that all callers share allows, in a window that outlasts the round.
	SharedLimit = 40

	ownLimit   = 1_000_000
	sharedKeys = 64
	// keyLife is how long keys are used before new ones.
	keyLife = 200 * time.Millisecond
)

var rules = []limit.Rule{
	{Name: "shared", Algorithm: limit.FixedWindow, Limit: SharedLimit, Window: time.Hour},
	{Name: "own", Algorithm: limit.FixedWindow, Limit: ownLimit, Window: time.Hour},
}

// take uses the shared rule, and with a limiter that has both, a key that only this caller charges.
func (c *caller) take(ctx context.Context, limiter *limit.Limiter) {
	var ownKey string
	var own history.Usage
	for ; ; c.awaitBeat(1) {
		began := time.Now()
		period := began.UnixNano() / int64(keyLife)
		sharedKey := fmt.Sprint(period, "/", c.IntN(sharedKeys))
		if key := fmt.Sprint(period, "/", c.name); key != ownKey {
			ownKey, own = key, history.Usage{Span: history.Span{From: began}}
		}

		options := []limit.Option{limit.ID(c.newID()), limit.RuleKey("shared", sharedKey)}
		decision, err := limiter.Take(ctx, ownKey, 1, options...)
		for !c.answered(Limits, err) {
			decision, err = limiter.Take(ctx, ownKey, 1, options...)
		}
		if err != nil {
			c.surprise(history.WrongAnswer, nil, "a take: %v", err)
			continue
		}
		if own.Span.To = time.Now(); decision.Allowed {
			own.Takes++
			usage := history.Usage{Takes: 1, Span: history.Span{From: began, To: own.Span.To}}
			c.note(func(b *history.Batch) { b.Allowed[sharedKey] = b.Allowed[sharedKey].Add(usage) })
		}
		if len(decision.Rules) > 1 && decision.Rules[1].Remaining != ownLimit-own.Takes {
			c.surprise(history.Twice, new(own.Span), "%d takes were allowed on %s, and %d charged", own.Takes, ownKey, ownLimit-decision.Rules[1].Remaining)
		}
	}
}
