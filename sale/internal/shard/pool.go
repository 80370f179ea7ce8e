// Package shard runs requests on the shards of sales: it sends them to Redis in
// batches, and holds each answer back until it may be passed on. It also gives
// package replica its Redis and its SQL, and loads and retires a shard's data.
package shard

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/sale/internal/format1"
	"github.com/stockade-go/stockade/sale/internal/home"
	"github.com/stockade-go/stockade/sale/internal/plain"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// Store is a ledger without its hooks.
type Store interface {
	ID() string
	journal.Sales
	journal.Log
	journal.Tables
	journal.Homes
}

// Hooks is told of commits that callers wait for.
type Hooks interface {
	// Await returns when this process's hooks have had a shard's entries up to seq, or are not worth waiting for.
	Await(ctx context.Context, sale journal.Sale, shard int, seq int64)
	// Committed says that this process has committed a shard's entries up to seq.
	Committed(sale journal.Sale, shard int, seq int64)
}

// Pool is the sales that one process uses. It is safe for concurrent use.
type Pool struct {
	Engine *engine.Engine
	// Store, Log and Home are nil without a ledger. Log gives every entry in today's format.
	Store Store
	Log   journal.Log
	Home  *home.Keeper
	// Hooks is nil if this process has none. Set it before the first call.
	Hooks Hooks
	// Spread brings a sale's other shards up to date with the rules on shard 0. Set it before the first call.
	Spread func(context.Context, *Sale) error
	// Life ends when the pool is closed.
	Life context.Context

	passive bool
	process int64 // names this process to others
	scripts scripts
	queries queries
	notices notices
	hints   hints

	sales   sync.Map // name to *Sale
	loading sync.Map // name to *saleLoad

	heartbeat sync.Once
	// RedisLost gets a signal when Redis is found to have lost its data.
	RedisLost chan struct{}

	endLife context.CancelFunc
	tasksMu sync.Mutex
	tasks   sync.WaitGroup
}

// NewPool returns a pool on a store, which may be nil. A passive one changes neither
// Redis nor SQL for a sale until it is asked to write to that sale.
func NewPool(e *engine.Engine, files *lua.Package, store Store, passive bool) *Pool {
	p := &Pool{Engine: e, passive: passive, process: 1 + rand.Int64N(1<<47), scripts: newScripts(e, files), RedisLost: make(chan struct{}, 1)}
	p.Life, p.endLife = context.WithCancel(context.Background())
	p.notices.pool, p.hints.pool = p, p
	if store != nil {
		p.Store, p.Log, p.Home = store, format1.Log{Log: store}, home.New(e, store, plain.New(e, files, "marker"))
		p.queries = newQueries(p)
		if !passive {
			p.startHeartbeat()
		}
	}
	return p
}

func (p *Pool) startHeartbeat() {
	p.heartbeat.Do(func() {
		p.Go(func() {
			for engine.Sleep(p.Life, home.BeatInterval) == nil {
				if p.Home.Beat(p.Life) {
					select {
					case p.RedisLost <- struct{}{}:
					default:
					}
				}
			}
		})
	})
}

// Timeout is how long a call keeps trying.
func (p *Pool) Timeout() time.Duration { return p.Engine.Config().Timeout }

// QueryContext bounds a short query.
func (p *Pool) QueryContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, p.Timeout())
}

// Go starts a task that Close waits for, unless it is too late.
func (p *Pool) Go(task func()) bool {
	p.tasksMu.Lock()
	defer p.tasksMu.Unlock()
	if p.Life.Err() != nil {
		return false
	}
	p.tasks.Go(task)
	return true
}

// Close commits what this process wrote behind, hands its work to the others, and stops. Calls must have ended.
func (p *Pool) Close(ctx context.Context) error {
	var shards []*Shard
	for _, sale := range p.Known() {
		if sale.HasLedger() && sale.participates.Load() {
			shards = append(shards, sale.Shards...)
		}
	}
	err := Together(len(shards), func(i int) (err error) {
		if shards[i].wroteBehind.Load() {
			err = shards[i].Replica.SyncFully(ctx)
		}
		if shards[i].Replica.Leave(ctx); errors.Is(err, problem.ErrGone) {
			return nil
		}
		return err
	})
	p.hints.flush(ctx)

	p.tasksMu.Lock()
	p.endLife()
	p.tasksMu.Unlock()
	_, stopErr := engine.Await(ctx, func() (struct{}, error) {
		p.tasks.Wait()
		return struct{}{}, nil
	})
	if p.Home != nil {
		p.Home.Leave(ctx)
	}
	return errors.Join(err, stopErr)
}

// Together runs work for each of count parts at once, and returns the first error in their order.
func Together(count int, work func(i int) error) error {
	if count == 1 {
		return work(0)
	}
	errs := make([]error, count)
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { errs[i] = work(i) })
	}
	group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
