package limit

import "time"

// Decision is the answer to a take, a peek or a charge.
type Decision struct {
	// Allowed says whether every rule had room.
	Allowed bool
	// Remaining is the least that any rule has left.
	Remaining int64
	// RetryAfter is how long until a refused cost fits, if nobody else takes. It
	// is zero when Allowed or Never.
	RetryAfter time.Duration
	// ResetAfter is how long until every rule has its whole capacity again.
	ResetAfter time.Duration
	// RefusedBy names the rule that refused; of several, the one with the longest wait.
	RefusedBy string
	// Never means that the cost is more than that rule can ever allow.
	Never bool
	// Banned means that the take was refused, and that a rule's Ban holds.
	Banned bool
	// Replayed means that a take with this ID had passed before.
	Replayed bool
	// Outage is why Redis did not decide, when Config.OnOutage did.
	Outage error
	// Rules has an entry for each of the limiter's rules, in order.
	Rules []RuleStatus
}

// RuleStatus is one rule's part of a Decision.
type RuleStatus struct {
	Name string
	// Remaining is the units that the rule has left.
	Remaining int64
	// RetryAfter is how long until it has room for the refused cost.
	RetryAfter time.Duration
	// ResetAfter is how long until it has its whole capacity again.
	ResetAfter time.Duration
	// Never means that the cost is more than its capacity.
	Never bool
	// Banned means that its Ban holds, or began with this refusal.
	Banned bool
}

// Refunded is what Limiter.Refund did.
type Refunded struct {
	// Units is the most that any rule got back.
	Units int64
	// Replayed means that the take had been refunded before, by Units.
	Replayed bool
	// Rules has an entry for each of the limiter's rules, as it stands afterwards.
	Rules []RuleStatus
}

// summarise makes the Decision whose parts are rules.
func summarise(allowed bool, rules []RuleStatus) Decision {
	d := Decision{Allowed: allowed, Remaining: rules[0].Remaining, Rules: rules}
	for i := range rules {
		status := &rules[i]
		d.Remaining, d.ResetAfter = min(d.Remaining, status.Remaining), max(d.ResetAfter, status.ResetAfter)
		d.Banned = d.Banned || status.Banned
		if !d.Never && (status.Never || status.RetryAfter > d.RetryAfter) {
			d.RefusedBy, d.RetryAfter, d.Never = status.Name, status.RetryAfter, status.Never
		}
	}
	return d
}
