// Package wire is what the HTTP API and the CLI share: the JSON forms of the
// features' answers, and the meaning of a request's wait.
package wire

import "time"

// Milliseconds rounds up, so that a caller who waits that long has waited enough.
func Milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }
