package limit

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Algorithm is how a Rule counts.
type Algorithm string

const (
	// TokenBucket refills Limit tokens evenly over each Window, and holds at
	// most Burst. It suits most APIs.
	TokenBucket Algorithm = "token-bucket"
	// FixedWindow allows Limit in a Window that begins with its first take, or in
	// a Calendar period. It suits quotas.
	FixedWindow Algorithm = "fixed-window"
	// SlidingWindow estimates the last Window from two fixed ones.
	SlidingWindow Algorithm = "sliding-window"
	// SlidingLog never allows more than Limit in any Window. It remembers each
	// take, so it suits small limits such as sign-in attempts.
	SlidingLog Algorithm = "sliding-log"
)

// The bounds of rules and calls.
const (
	// MaxRules is the most rules in one Limiter.
	MaxRules = 16
	// MaxLimit is the highest Limit and Burst.
	MaxLimit = 1_000_000_000_000
	// MaxWindow is the longest Window.
	MaxWindow = 366 * 24 * time.Hour
	// MaxKeyBytes is the longest key. A key is UTF-8 with no control characters.
	MaxKeyBytes = 1024

	maxRefill    = 10 * MaxWindow
	maxNameBytes = 200
)

// Rule is one limit, such as 10 a minute.
type Rule struct {
	// Name is required. Whatever uses the same name and key shares one count, in
	// any process, and the other fields may change without losing it. Rules that
	// are meant to count apart need different names.
	Name string
	// Algorithm is TokenBucket by default, or FixedWindow with a Calendar.
	Algorithm Algorithm
	// Limit is the units allowed in a window. Zero refuses everything.
	Limit int64
	// Window is a whole number of milliseconds, up to MaxWindow.
	Window time.Duration
	// Burst is the size of a token bucket. The default is Limit.
	Burst int64
	// Calendar, in place of Window, makes each hour, day, week or month a window.
	Calendar Period
	// Zone is the Calendar's IANA time zone, such as "Asia/Shanghai". The default is UTC.
	Zone string
	// Key, if set, is used in place of the call's key, so all callers share the count.
	Key string
	// Ban, if set, refuses the key for this long once a take has found no room
	// under this rule. Refusals meanwhile do not lengthen it, and Reset lifts it.
	Ban time.Duration
}

// rule is a Rule that has been checked, with its defaults filled in.
type rule struct {
	Rule

	letter  byte
	zone    *time.Location
	keyPart string // of its Redis keys
}

func checkRule(r Rule) (rule, error) {
	if err := engine.CheckName("a rule's name", r.Name, maxNameBytes); err != nil {
		return rule{}, err
	}
	checked := rule{Rule: r, keyPart: colonEscaper.Replace(r.Name) + ":"}
	if err := checked.complete(); err != nil {
		return rule{}, engine.Invalidf("rule %q: %w", r.Name, err)
	}
	if r.Key != "" {
		return checked, engine.CheckName("the key of rule "+strconv.Quote(r.Name), r.Key, MaxKeyBytes)
	}
	return checked, nil
}

func (r *rule) complete() (err error) {
	if r.Calendar != "" {
		r.Algorithm = cmp.Or(r.Algorithm, FixedWindow)
	}
	r.Algorithm = cmp.Or(r.Algorithm, TokenBucket)
	if r.letter = letters[r.Algorithm]; r.letter == 0 {
		return fmt.Errorf("unknown algorithm %q; use %s, %s, %s or %s", r.Algorithm, TokenBucket, FixedWindow, SlidingWindow, SlidingLog)
	}
	switch {
	case r.Limit < 0 || r.Limit > MaxLimit:
		return fmt.Errorf("the limit is %d; it must be from 0 to %d", r.Limit, int64(MaxLimit))
	case r.Burst < 0 || r.Burst > MaxLimit:
		return fmt.Errorf("the burst is %d; it must be from 1 to %d", r.Burst, int64(MaxLimit))
	case r.Burst != 0 && r.Burst != r.Limit && r.Algorithm != TokenBucket:
		return fmt.Errorf("%s has no burst; only %s does", r.Algorithm, TokenBucket)
	case r.Ban < 0 || r.Ban > MaxWindow || r.Ban%time.Millisecond != 0:
		return fmt.Errorf("the ban is %v; it must be whole milliseconds, up to 366 days", r.Ban)
	case r.Calendar != "":
		r.zone, err = r.checkCalendar()
		return err
	case r.Zone != "":
		return fmt.Errorf("the zone %q needs a calendar period", r.Zone)
	case r.Window < time.Millisecond || r.Window > MaxWindow || r.Window%time.Millisecond != 0:
		return fmt.Errorf("the window is %v; it must be whole milliseconds, from 1ms to 366 days", r.Window)
	case r.refillSeconds() > maxRefill.Seconds():
		return fmt.Errorf("a burst of %d would take over 10 years to refill", r.Burst)
	}
	return nil
}

// Capacity is the highest cost that can ever pass: a token bucket's Burst, or the Limit.
func (r Rule) Capacity() int64 {
	if r.Limit == 0 {
		return 0
	}
	return cmp.Or(r.Burst, r.Limit)
}

// refillSeconds is how long the whole capacity takes to come back.
func (r *rule) refillSeconds() float64 {
	return r.Window.Seconds() * float64(r.Capacity()) / float64(max(r.Limit, 1))
}

// memory is at least as long as a take can count under the rule.
func (r *rule) memory() time.Duration {
	if r.Calendar != "" {
		return longestPeriod[r.Calendar]
	}
	refill := max(r.Window, time.Duration(r.refillSeconds()*float64(time.Second)))
	if r.Algorithm == SlidingWindow {
		return 2 * refill
	}
	return refill + refill/500 + time.Millisecond // a full log dates takes a little late
}

// repayment is how long a token bucket takes to refill so many units, which a charge can put past its memory.
func (r *rule) repayment(units int64) time.Duration {
	if r.Algorithm != TokenBucket {
		return 0
	}
	seconds := r.Window.Seconds() * float64(units) / float64(max(r.Limit, 1))
	return time.Duration(min(seconds, maxRefill.Seconds()) * float64(time.Second))
}

// appendEncoded adds the rule as decode_rules.lua reads it, for a call made at now.
func (r *rule) appendEncoded(text []byte, now time.Time) []byte {
	window, endsUS := r.Window, int64(0)
	if r.Calendar != "" {
		begins, ends := r.Calendar.around(now.In(r.zone))
		window, endsUS = ends.Sub(begins), ends.UnixMicro()
	}
	text = append(text, r.letter)
	for _, number := range [...]int64{r.Limit, window.Microseconds(), r.Capacity(), endsUS, r.Ban.Microseconds()} {
		text = binary.BigEndian.AppendUint64(text, uint64(number))
	}
	return text
}

// hubWeight is the rule's share of a batch at the hub, where a log is copied whole.
func (r *rule) hubWeight() int {
	if r.Algorithm == SlidingLog {
		return 2 + int(min(r.Limit, 4000)/400)
	}
	return 1
}
