package history

import (
	"fmt"
	"slices"
)

// Kind names a broken promise.
type Kind string

// The promises. docs/faults.md says what each covers.
const (
	Oversold      Kind = "oversold"
	Lost          Kind = "lost"
	Twice         Kind = "twice"
	Phantom       Kind = "phantom"
	OverLimit     Kind = "buyer_over_limit"
	IllegalChange Kind = "illegal_change"
	Takeover      Kind = "takeover"
	HookMissed    Kind = "hook"
	Mismatch      Kind = "mismatch"
	WrongAnswer   Kind = "wrong_answer"
	StaleWrite    Kind = "stale_write"
	FenceOrder    Kind = "fence_order"
	TwoHolders    Kind = "two_holders"
	RateExceeded  Kind = "rate_exceeded"
	NoRecovery    Kind = "no_recovery"
)

// Violation is one broken promise.
type Violation struct {
	Kind Kind
	Text string
	// Unless, if set, excuses it if Redis lost its memory in that time.
	Unless *Span
	// WriteBehind means that what must have been lost is the data of a write-behind sale.
	WriteBehind bool
}

const examplesOfEachKind = 10

// Verdict counts violations. Its zero value is ready.
type Verdict struct {
	Counts   map[Kind]int64
	Examples []string
}

// Addf counts a violation.
func (v *Verdict) Addf(kind Kind, format string, args ...any) {
	if v.Counts == nil {
		v.Counts = map[Kind]int64{}
	}
	if v.Counts[kind]++; v.Counts[kind] <= examplesOfEachKind {
		v.Examples = append(v.Examples, string(kind)+": "+fmt.Sprintf(format, args...))
	}
}

// Times is when something went on, such as amnesia: Redis losing data, or having two primaries.
type Times []Span

// During reports whether any of it fell in span.
func (t Times) During(span Span) bool { return slices.ContainsFunc(t, span.Overlaps) }

// CheckSurprises counts those that are excused neither by amnesia nor, in a write-behind sale, by a loss.
func (v *Verdict) CheckSurprises(surprises []Violation, amnesia, losses Times) {
	for _, s := range surprises {
		excuses := amnesia
		if s.WriteBehind {
			excuses = losses
		}
		if s.Unless == nil || !excuses.During(*s.Unless) {
			v.Addf(s.Kind, "%s", s.Text)
		}
	}
}

// Widen returns when a write-behind sale's answers are in doubt, given the times at which Redis lost data.
// A probe lasts from the start of a write until that was seen in the ledger, which then has all earlier ones too.
// So doubt begins with the last probe before a loss, and ends with the first one after it. Probes are in order.
func (t Times) Widen(probes []Span, whole Span) (doubt Times) {
	for _, loss := range t {
		wide := whole
		for _, probe := range probes {
			if probe.To.Before(loss.From) {
				wide.From = probe.From
			} else if probe.From.After(loss.To) {
				wide.To = probe.To
				break
			}
		}
		doubt = append(doubt, wide)
	}
	return doubt
}

// CheckHook compares the ids of the events that a hook stored with those of the feeds.
func (v *Verdict) CheckHook(stored, fed []string) {
	surplus := make(map[string]int, len(fed))
	for _, id := range stored {
		surplus[id]++
	}
	for _, id := range fed {
		surplus[id]--
	}
	for id, count := range surplus {
		if count != 0 {
			v.Addf(HookMissed, "the hook has the event %s %+d times, compared with the feed", id, count)
		}
	}
}

// CheckRate checks the keys during whose use Redis kept its memory, and returns how many those are.
func (v *Verdict) CheckRate(allowed map[string]Usage, limit int64, amnesia Times) (checked int64) {
	for key, usage := range allowed {
		if amnesia.During(usage.Span) {
			continue
		}
		if checked++; usage.Takes > limit {
			v.Addf(RateExceeded, "%s allowed %d takes of %d", key, usage.Takes, limit)
		}
	}
	return checked
}
