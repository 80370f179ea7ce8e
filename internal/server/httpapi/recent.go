package httpapi

import (
	"sync"
	"sync/atomic"
	"time"
)

// recent shares one reading among all who ask, so that consoles, probes and
// scrapes cannot add up to a load on Redis or the ledger.
type recent[T any] struct {
	mu        sync.Mutex
	value     T
	goodUntil time.Time
	forgotten atomic.Bool
}

// get returns the last reading for maxAge, or for longer if it was slow to take.
func (r *recent[T]) get(maxAge time.Duration, read func(previous T) T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if began := time.Now(); r.forgotten.Swap(false) || began.After(r.goodUntil) {
		r.value = read(r.value)
		r.goodUntil = time.Now().Add(max(maxAge, min(4*time.Since(began), 8*maxAge)))
	}
	return r.value
}

// forget makes the next get read again.
func (r *recent[T]) forget() { r.forgotten.Store(true) }
