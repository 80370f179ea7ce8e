package testproc

import (
	"fmt"
	"runtime"
	"sync"
)

// sharedOwner owns everything that Share started.
var sharedOwner Program

// Shared is a value that is started on first use and lives until StopShared.
type Shared[T any] struct {
	start   func(TB) T
	once    sync.Once
	done    chan struct{}
	value   T
	failure string
}

// Share returns a Shared that start will fill.
func Share[T any](start func(TB) T) *Shared[T] {
	return &Shared[T]{start: start, done: make(chan struct{})}
}

// Warm begins the start in the background.
func (s *Shared[T]) Warm() {
	s.once.Do(func() {
		sharedStarts.Go(func() {
			defer close(s.done)
			s.value = s.start(startTB{&sharedOwner, &s.failure})
		})
	})
}

// Get waits for the value. A failed start fails every tb that asks.
func (s *Shared[T]) Get(tb TB) T {
	tb.Helper()
	s.Warm()
	<-s.done
	if s.failure != "" {
		tb.Fatalf("%s", s.failure)
	}
	return s.value
}

var sharedStarts sync.WaitGroup

// StopShared stops every Shared of this process.
func StopShared() {
	sharedStarts.Wait()
	sharedOwner.Close()
}

// startTB records a failure and ends the starting goroutine, as testing.T does.
type startTB struct {
	*Program
	failure *string
}

func (tb startTB) Fatalf(format string, args ...any) {
	*tb.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}
