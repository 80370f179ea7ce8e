// Package recent shares one reading among all who ask, so that consoles, probes
// and scrapes cannot add up to a load on Redis or the ledger.
package recent

import (
	"context"
	"sync"
	"time"
)

// Reading is the last value of something that is costly to read. The zero value is ready for concurrent use.
type Reading[T any] struct {
	mu        sync.Mutex
	value     T
	goodUntil time.Time
	forgets   int

	underWay     chan struct{} // closed when the reading in progress ends
	startedAfter int           // how many calls of Forget came before it
}

// Get returns the last value while it is good, and otherwise waits for a new one. If ctx ends
// first it returns the last value and the context's error, and read goes on for later callers.
// So read must bound its own time.
func (r *Reading[T]) Get(ctx context.Context, read func(last T) (next T, goodFor time.Duration)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for wanted := r.forgets; time.Now().After(r.goodUntil); {
		if r.underWay == nil {
			r.start(read)
		}
		done, isRecent := r.underWay, r.startedAfter >= wanted
		r.mu.Unlock()
		select {
		case <-done:
			r.mu.Lock()
		case <-ctx.Done():
			r.mu.Lock()
			return r.value, ctx.Err()
		}
		if isRecent {
			break
		}
	}
	return r.value, nil
}

func (r *Reading[T]) start(read func(T) (T, time.Duration)) {
	last := r.value
	r.underWay, r.startedAfter = make(chan struct{}), r.forgets
	go func() {
		next, goodFor := read(last)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.value = next; r.startedAfter == r.forgets {
			r.goodUntil = time.Now().Add(goodFor)
		}
		close(r.underWay)
		r.underWay = nil
	}()
}

// Forget makes the next Get wait for a reading that begins after this call.
func (r *Reading[T]) Forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgets++
	r.goodUntil = time.Time{}
}
