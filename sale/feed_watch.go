package sale

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

const (
	// anySale is no sale's id.
	anySale = 0

	watchInterval      = 25 * time.Millisecond
	watchRetryInterval = 500 * time.Millisecond
)

// commitWatcher tells those who wait on a feed that a sale has had a commit, by whichever process.
// It asks the ledger, once for all of them, and only while somebody waits.
type commitWatcher struct {
	pool  *shard.Pool
	store journal.Feed

	mu      sync.Mutex
	signals map[int64]chan struct{} // by sale
	waiters int
	polling bool
}

// next returns a channel that is closed after the sale's next commit or its deletion, and at times for no reason.
func (w *commitWatcher) next(sale int64) <-chan struct{} {
	const maxSignals = 100_000 // Ids come from cursors, and only polling clears them away.
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.signals[sale] == nil {
		if len(w.signals) == maxSignals {
			w.signalWhere(func(int64) bool { return true })
		}
		w.signals[sale] = make(chan struct{})
	}
	return w.signals[sale]
}

// await reports whether a channel from next was closed in time.
func (w *commitWatcher) await(ctx context.Context, committed <-chan struct{}, deadline time.Time) bool {
	w.addWaiters(1)
	defer w.addWaiters(-1)
	select {
	case <-committed:
		return true
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
	case <-w.pool.Life.Done():
	}
	return false
}

func (w *commitWatcher) addWaiters(count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiters += count; w.waiters > 0 && !w.polling {
		w.polling = w.pool.Go(w.poll)
	}
}

func (w *commitWatcher) poll() {
	var previous map[int64]int64
	for {
		began := time.Now()
		ctx, cancel := w.pool.QueryContext(w.pool.Life)
		heads, err := w.store.Heads(ctx)
		cancel()
		// With very many sales the query is slow, and must not keep the database busy.
		pause := max(watchInterval, min(time.Since(began), watchRetryInterval))
		if err != nil {
			heads, pause = nil, watchRetryInterval
		}
		w.signalChanges(previous, heads)
		previous = heads
		if engine.Sleep(w.pool.Life, pause) != nil || w.stopIfIdle() {
			return
		}
	}
}

// signalChanges wakes everybody if it lacks either reading. Their own reads then find the events, or the outage.
func (w *commitWatcher) signalChanges(before, after map[int64]int64) {
	unknown, anyChanged := before == nil || after == nil, !maps.Equal(before, after)
	if !unknown && !anyChanged {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.signalWhere(func(sale int64) bool { return unknown || sale == anySale || before[sale] != after[sale] })
}

func (w *commitWatcher) signalWhere(changed func(sale int64) bool) {
	for sale, signal := range w.signals {
		if changed(sale) {
			close(signal)
			delete(w.signals, sale)
		}
	}
}

func (w *commitWatcher) stopIfIdle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.polling = w.waiters > 0
	return !w.polling
}
