package journal

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"strings"
)

const (
	rehearsalPrefix = "stockade-rehearsal-"
	randomDigits    = 12
)

// NewRehearsalName returns a name, which no other sale has, for one that IsRehearsal.
func NewRehearsalName() string { return rehearsalName(strings.ToLower(rand.Text()[:randomDigits])) }

// rehearsalName ends in a checksum, so that nobody gives a real sale such a name by accident.
func rehearsalName(random string) string {
	return fmt.Sprintf("%s%s-%08x", rehearsalPrefix, random, crc32.ChecksumIEEE([]byte(random)))
}

// IsRehearsal reports whether the sale's orders are made up. Nothing may be shipped or charged
// for them, so no hook or webhook gets its events, and the feed of all sales leaves them out.
func (s Sale) IsRehearsal() bool {
	digits, hasPrefix := strings.CutPrefix(s.Name, rehearsalPrefix)
	return hasPrefix && len(digits) > randomDigits && s.Name == rehearsalName(digits[:randomDigits])
}
