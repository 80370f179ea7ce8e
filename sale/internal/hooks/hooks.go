// Package hooks brings the ledger's events to the hooks that this process has.
//
// Each hook has a cursor of its own in each shard, and gets its events in transactions of
// its own, after their commit. So a hook never stands between an order and the ledger.
// While it keeps up, callers wait for it; once it is slow or fails, it only falls behind.
package hooks

import (
	"context"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

const (
	// maxWait is the longest that a caller waits for a hook. After that the hook counts as behind, and nobody waits for it.
	maxWait = time.Second
	// pollInterval is how soon a hook gets what a process without it has committed.
	pollInterval = 500 * time.Millisecond
	// shardsAtOnce bounds the transactions of one hook.
	shardsAtOnce = 4
)

// Source reads events.
type Source[Event any] struct {
	// Events returns those of an entry.
	Events func(sale journal.Sale, shard int, entry journal.Entry) ([]Event, error)
	ID     func(Event) string
}

// Dispatcher implements shard.Hooks. It is safe for concurrent use.
type Dispatcher[Event any] struct {
	pool   *shard.Pool
	store  journal.Hooks[Event]
	source Source[Event]
	turns  map[string]chan struct{} // by hook: a semaphore of shardsAtOnce

	consumers sync.Map // consumerKey to *consumer[Event]
}

type consumerKey struct {
	hook  string
	shard journal.Shard
}

// New returns the dispatcher of the store's hooks.
func New[Event any](pool *shard.Pool, store journal.Hooks[Event], source Source[Event]) *Dispatcher[Event] {
	d := &Dispatcher[Event]{pool: pool, store: store, source: source, turns: map[string]chan struct{}{}}
	for _, hook := range store.OwnHooks() {
		d.turns[hook] = make(chan struct{}, shardsAtOnce)
	}
	return d
}

func (d *Dispatcher[Event]) consumerOf(hook string, sale journal.Sale, index int) *consumer[Event] {
	key := consumerKey{hook, journal.Shard{Sale: sale.ID, Index: index}}
	known, found := d.consumers.Load(key)
	if !found {
		known, _ = d.consumers.LoadOrStore(key, newConsumer(d, key, sale))
	}
	return known.(*consumer[Event])
}

// Committed starts the delivery of a shard's entries up to seq.
func (d *Dispatcher[Event]) Committed(sale journal.Sale, index int, seq int64) {
	for hook := range d.turns {
		d.consumerOf(hook, sale, index).want(seq)
	}
}

// Await is Committed, and then waits for each hook that is keeping up, unless it sends its events elsewhere.
func (d *Dispatcher[Event]) Await(ctx context.Context, sale journal.Sale, index int, seq int64) {
	d.Committed(sale, index, seq)
	deadline := time.Now().Add(maxWait)
	for hook := range d.turns {
		if c := d.consumerOf(hook, sale, index); !c.sends {
			c.await(ctx, seq, deadline, unlessBehind)
		}
	}
}

// CatchUp waits for every hook that is not failing, however far behind, until a time.
func (d *Dispatcher[Event]) CatchUp(ctx context.Context, sale journal.Sale, index int, seq int64, deadline time.Time) {
	d.Committed(sale, index, seq)
	for hook := range d.turns {
		d.consumerOf(hook, sale, index).await(ctx, seq, deadline, evenIfBehind)
	}
}

// Poll looks for cursors that are behind until the pool is closed.
func (d *Dispatcher[Event]) Poll() {
	for engine.Sleep(d.pool.Life, pollInterval) == nil {
		for hook := range d.turns {
			d.pollOnce(hook)
		}
	}
}

// pollOnce leaves a failure to the next time.
func (d *Dispatcher[Event]) pollOnce(hook string) {
	ctx, cancel := d.pool.QueryContext(d.pool.Life)
	defer cancel()
	behind, _ := d.store.Behind(ctx, hook, d.pool.Engine.Config().Prefix)
	for _, cursor := range behind {
		if known, found := d.consumers.Load(consumerKey{hook, cursor.Shard}); found {
			known.(*consumer[Event]).recheck(cursor)
		} else if sale, _, err := d.pool.Store.FindByID(ctx, cursor.Shard.Sale); err == nil {
			d.consumerOf(hook, sale, cursor.Shard.Index).recheck(cursor)
		}
	}
}
