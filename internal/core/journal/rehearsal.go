package journal

import (
	"crypto/rand"
	"strings"
)

const (
	rehearsalPrefix = "stockade-rehearsal-"
	rehearsalDigits = 16
)

// NewRehearsalName returns a name, which no other sale has, for one that IsRehearsal.
func NewRehearsalName() string {
	return rehearsalPrefix + strings.ToLower(rand.Text()[:rehearsalDigits])
}

// IsRehearsal reports whether the sale's orders are made up. Nothing may be shipped or charged
// for them, so no hook or webhook gets its events, and the feed of all sales leaves them out.
func (s Sale) IsRehearsal() bool {
	digits, hasPrefix := strings.CutPrefix(s.Name, rehearsalPrefix)
	return hasPrefix && len(digits) == rehearsalDigits
}
