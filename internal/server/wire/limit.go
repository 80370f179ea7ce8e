package wire

import (
	"context"
	"errors"
	"time"

	"github.com/stockade-go/stockade/limit"
)

// Decision is limit.Decision with its times in milliseconds.
type Decision struct {
	Allowed      bool         `json:"allowed"`
	Remaining    int64        `json:"remaining" doc:"The least that any rule has left."`
	RetryAfterMS int64        `json:"retry_after_ms" doc:"How long until a refused cost fits; 0 when allowed, or with never."`
	ResetAfterMS int64        `json:"reset_after_ms"`
	Never        bool         `json:"never" doc:"The cost is more than the rule can ever allow."`
	Banned       bool         `json:"banned,omitempty" doc:"A rule's ban holds."`
	RefusedBy    string       `json:"refused_by,omitempty"`
	Replayed     bool         `json:"replayed"`
	Outage       string       `json:"outage,omitempty" doc:"Why Redis did not decide, when on_outage did."`
	Rules        []RuleStatus `json:"rules"`
}

// RuleStatus is one rule's part of a Decision.
type RuleStatus struct {
	Name         string `json:"name"`
	Remaining    int64  `json:"remaining"`
	RetryAfterMS int64  `json:"retry_after_ms"`
	ResetAfterMS int64  `json:"reset_after_ms"`
	Never        bool   `json:"never"`
	Banned       bool   `json:"banned,omitempty"`
}

// DecisionOf converts all of d but its Outage.
func DecisionOf(d limit.Decision) Decision {
	return Decision{
		Allowed: d.Allowed, Remaining: d.Remaining, RetryAfterMS: Milliseconds(d.RetryAfter), ResetAfterMS: Milliseconds(d.ResetAfter),
		RefusedBy: d.RefusedBy, Never: d.Never, Banned: d.Banned, Replayed: d.Replayed, Rules: StatusesOf(d.Rules),
	}
}

// StatusesOf converts rules.
func StatusesOf(rules []limit.RuleStatus) []RuleStatus {
	statuses := make([]RuleStatus, len(rules))
	for i, r := range rules {
		statuses[i] = RuleStatus{
			Name: r.Name, Remaining: r.Remaining, RetryAfterMS: Milliseconds(r.RetryAfter), ResetAfterMS: Milliseconds(r.ResetAfter),
			Never: r.Never, Banned: r.Banned,
		}
	}
	return statuses
}

// Count is limit.Count with its time in milliseconds.
type Count struct {
	Value          int64 `json:"value"`
	ExpiresAfterMS int64 `json:"expires_after_ms" doc:"0 for a value with no ttl."`
	Replayed       bool  `json:"replayed"`
}

// CountOf converts c.
func CountOf(c limit.Count) Count {
	return Count{Value: c.Value, ExpiresAfterMS: Milliseconds(c.ExpiresAfter), Replayed: c.Replayed}
}

// TakeWithin is a take that may wait for room. Running out of time is a refusal, not an error.
func TakeWithin(ctx context.Context, wait time.Duration, limiter *limit.Limiter, key string, cost int64, options []limit.Option) (limit.Decision, error) {
	giveUpAt := time.Now().Add(wait)
	d, err := limiter.Take(ctx, key, cost, options...)
	if err == nil && !d.Allowed && !d.Never && d.RetryAfter < time.Until(giveUpAt) {
		d, err = limiter.Wait(softDeadline{ctx, giveUpAt}, key, cost, options...)
	}
	if errors.Is(err, limit.ErrLimited) {
		return d, nil
	}
	return d, err
}

// softDeadline tells Limiter.Wait when to give up, but lets a take that was sent finish.
type softDeadline struct {
	context.Context
	at time.Time
}

func (c softDeadline) Deadline() (time.Time, bool) { return c.at, true }
