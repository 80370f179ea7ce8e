package limit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// OutagePolicy is what a Limiter does when Redis cannot answer.
type OutagePolicy string

const (
	// Fail returns the error.
	Fail OutagePolicy = "fail"
	// Allow lets every take pass whose cost could ever fit.
	Allow OutagePolicy = "allow"
	// Deny refuses, with a second to wait.
	Deny OutagePolicy = "deny"
	// Local applies the rules in this process alone, as fixed windows that start
	// empty. Each process then allows the whole limit.
	Local OutagePolicy = "local"
)

// outageRetry is the wait that a refusal gives when nobody knows the real one.
const outageRetry = time.Second

func (l *Limiter) setOutagePolicy(config Config) error {
	l.onOutage, l.outageAfter = cmp.Or(config.OnOutage, Fail), cmp.Or(config.OutageAfter, time.Second)
	switch l.onOutage {
	case Fail, Allow, Deny, Local:
	default:
		return engine.Invalidf("unknown outage policy %q; use %s, %s, %s or %s", l.onOutage, Fail, Allow, Deny, Local)
	}
	if l.outageAfter < 0 {
		return engine.Invalidf("OutageAfter is negative")
	}
	return nil
}

func (l *Limiter) decideOrFallBack(ctx context.Context, req *request) (Decision, error) {
	if err := ctx.Err(); err != nil {
		return Decision{}, err
	}
	bounded, cancel := context.WithTimeout(ctx, l.outageAfter)
	defer cancel()
	answer, err := l.service.run(bounded, req)
	switch {
	case err == nil:
		return answer.decision(), nil
	case errors.Is(ctx.Err(), context.Canceled), errors.Is(err, engine.ErrRefused), errors.Is(err, engine.ErrClosed):
		return Decision{}, err
	case engine.Code(err) == "":
		err = engine.Unavailable(fmt.Errorf("no answer from Redis in time: %w", err))
	}
	decision := l.fallBack(req)
	decision.Outage = err
	return decision, nil
}

func (l *Limiter) fallBack(req *request) Decision {
	statuses := make([]RuleStatus, len(l.rules))
	possible := true
	for i := range l.rules {
		r := &l.rules[i]
		statuses[i] = RuleStatus{Name: r.Name, Never: req.cost > r.Capacity()}
		possible = possible && !statuses[i].Never
	}
	switch {
	case !possible:
		return summarise(false, statuses)
	case l.onOutage == Local:
		return summarise(l.service.local.decide(req, statuses, l.service.now()), statuses)
	case l.onOutage == Allow:
		for i := range statuses {
			statuses[i].Remaining = l.rules[i].Capacity()
		}
		return summarise(true, statuses)
	}
	decision := summarise(false, statuses)
	decision.RetryAfter = outageRetry
	return decision
}
