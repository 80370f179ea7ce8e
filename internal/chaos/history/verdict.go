package history

import (
	"fmt"
	"slices"
)

// Kind names a broken promise.
type Kind string

// The promises. docs/faults.md says what each covers.
const (
	Oversold     Kind = "oversold"
	Lost         Kind = "lost"
	Twice        Kind = "twice"
	Phantom      Kind = "phantom"
	OverLimit    Kind = "buyer_over_limit"
	Mismatch     Kind = "mismatch"
	WrongAnswer  Kind = "wrong_answer"
	StaleWrite   Kind = "stale_write"
	FenceOrder   Kind = "fence_order"
	TwoHolders   Kind = "two_holders"
	RateExceeded Kind = "rate_exceeded"
	NoRecovery   Kind = "no_recovery"
)

// Violation is one broken promise.
type Violation struct {
	Kind Kind
	Text string
	// Unless, if set, excuses it if Redis lost its memory in that time.
	Unless *Span
}

const examplesOfEachKind = 3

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

// CheckSurprises counts those that amnesia does not excuse.
func (v *Verdict) CheckSurprises(surprises []Violation, amnesia Times) {
	for _, s := range surprises {
		if s.Unless == nil || !amnesia.During(*s.Unless) {
			v.Addf(s.Kind, "%s", s.Text)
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
