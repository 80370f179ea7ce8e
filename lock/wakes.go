package lock

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// push says that a place in a queue became a grant. The zero push only says to ask again.
type push struct {
	fence           int64
	queueDeadlineMS int64
}

type waiterKey struct{ ticket, name string }

// wakes passes pushes to a Locker's waiters, over one connection that is opened
// when the first has to wait.
type wakes struct {
	locker     *Locker
	start      sync.Once
	subscribed atomic.Bool
	// missed changes when a push may have come before its waiter was expected.
	// That lets a lock that is free be taken without being expected at all.
	missed atomic.Uint64

	mu      sync.Mutex
	waiters map[waiterKey]chan push
}

func (w *wakes) init(l *Locker) { w.locker, w.waiters = l, map[waiterKey]chan push{} }

func (w *wakes) expect(ticket, name string) <-chan push {
	pushes := make(chan push, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiters[waiterKey{ticket, name}] = pushes
	return pushes
}

func (w *wakes) forget(ticket, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.waiters, waiterKey{ticket, name})
}

// listen sees to the subscription, and returns how long a waiter may rely on it.
// Without one, waiters poll: together, at most about 5,000 times a second.
func (w *wakes) listen() time.Duration {
	if w.subscribed.Load() {
		return forever
	}
	w.start.Do(func() { go w.subscribeUntilClosed() })
	w.mu.Lock()
	defer w.mu.Unlock()
	return max(20*time.Millisecond, time.Duration(len(w.waiters))*200*time.Microsecond)
}

func (w *wakes) subscribeUntilClosed() {
	l := w.locker
	l.engine.Listen(l.life, engine.Listener{
		Channel: w.channel(),
		Silence: l.config.WaiterTimeout,
		OnState: func(subscribed bool) {
			w.subscribed.Store(subscribed)
			w.nudgeAll()
		},
		OnMessage: w.deliver,
	})
}

func (w *wakes) channel() string {
	return w.locker.engine.Config().Prefix + "lock:wake:" + w.locker.id
}

func (w *wakes) deliver(lines string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for line := range strings.Lines(lines) {
		values, _ := fourValues(line, "\t")
		if pushes, expected := w.waiters[waiterKey{values[0], values[1]}]; expected {
			offer(pushes, push{fence: number(values[2]), queueDeadlineMS: number(values[3])})
		} else {
			w.missed.Add(1)
		}
	}
}

func (w *wakes) nudgeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.missed.Add(1)
	for _, pushes := range w.waiters {
		offer(pushes, push{})
	}
}

// offer never blocks: a waiter that has an unread push will ask Redis anyway.
func offer(pushes chan<- push, p push) {
	select {
	case pushes <- p:
	default:
	}
}
