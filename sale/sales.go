// Package sale sells limited stock: flash sales, coupons, tickets and whole shops.
//
// A sale is the unit of atomicity. An order takes stock, counts towards limits and
// moves balances, or does none of it. Every write has an id or is idempotent by
// nature, so after stockade.ErrOutcomeUnknown it can be repeated.
//
// Names and ids are up to 128 bytes of UTF-8, without control characters.
package sale

import (
	"context"
	"embed"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/core/lua"
	"github.com/stockade-go/stockade/sale/internal/hooks"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
	"github.com/stockade-go/stockade/sale/internal/upkeep"
)

//go:embed lua
var luaFiles embed.FS

var scripts = lua.NewPackage("sale", luaFiles)

// Config adjusts Sales.
type Config struct {
	// Ledger records sales in SQL. Without one, only RedisOnly sales can be used.
	Ledger Ledger
	// Passive suits short-lived tools. It turns off the background work that, for every sale, expires
	// holds, copies what other processes left uncopied, rebuilds, retires orders and feeds hooks.
	// And until it has written to a sale, its reads of that sale change neither Redis nor SQL:
	// they return ErrNotLoaded where another process would rebuild.
	Passive bool
	// OnOrder, for metrics, runs after each Order in a sale that exists. The outcome
	// is "accepted", "replayed", the error's stockade.Code, or "abandoned" if the
	// context ended first. It must be quick.
	OnOrder func(sale, outcome string)
}

// Sales runs the sales under a client's prefix. It is safe for concurrent use,
// and stops when the client is closed.
type Sales struct {
	pool  *shard.Pool
	store journal.Store[Event]     // nil without a ledger
	hooks *hooks.Dispatcher[Event] // nil if this process has none
	gate  *engine.Gate

	commits   commitWatcher
	numbering numbering
	probes    probes
	carts     cartSizes

	onOrder     func(sale, outcome string)
	lastRefusal atomic.Pointer[parsedRefusal]
}

// New returns the Sales of a client. Make one for a process.
func New(client *stockade.Client, config Config) (*Sales, error) {
	if client == nil {
		return nil, engine.Invalidf("the client is nil")
	}
	e := (*engine.Engine)(client)
	s := &Sales{gate: engine.NewGate(e.Config().MaxPending), onOrder: config.OnOrder}
	if config.Ledger != nil {
		if s.store = config.Ledger.Journal(); s.store == nil {
			return nil, engine.Invalidf("the ledger is a nil pointer; open one, or leave Ledger out")
		}
	}
	s.pool = shard.NewPool(e, scripts, s.store, config.Passive)
	s.pool.Spread = shards.Spread
	s.commits = commitWatcher{pool: s.pool, store: s.store, signals: map[int64]chan struct{}{}}
	s.numbering.turn = make(chan struct{}, 1)
	if s.store != nil && len(s.store.OwnHooks()) > 0 {
		s.hooks = hooks.New(s.pool, s.store, hooks.Source[Event]{Events: eventsForHooks, ID: func(event Event) string { return event.ID }})
		if s.pool.Hooks = s.hooks; !config.Passive {
			s.pool.Go(s.hooks.Poll)
		}
	}
	if !config.Passive {
		upkeep.Start(s.pool)
	}
	e.OnClose(s.close)
	return s, nil
}

// close lets calls end, and copies what this process wrote behind.
func (s *Sales) close(ctx context.Context) error {
	return errors.Join(s.gate.Close(ctx), s.pool.Close(ctx))
}

// with runs work on a sale, again if the sale proves to have been replaced.
func (s *Sales) with(ctx context.Context, name string, work func(*shard.Sale) error) error {
	if err := s.gate.Enter(); err != nil {
		return err
	}
	defer s.gate.Leave()
	return s.pool.With(ctx, name, work)
}

// List returns the names of all sales, sorted. With an error, it returns those that this process has come across.
func (s *Sales) List(ctx context.Context) ([]string, error) {
	names, err := s.stored(ctx)
	if err != nil {
		for _, known := range s.pool.Known() {
			names = append(names, known.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (s *Sales) stored(ctx context.Context) ([]string, error) {
	registered, err := s.pool.Registered(ctx)
	if err != nil {
		return nil, err
	}
	recorded, err := s.pool.Recorded(ctx)
	if err != nil {
		return nil, err
	}
	exists := make([]bool, len(registered))
	err = shard.Together(len(registered), func(i int) (err error) {
		exists[i], err = s.pool.Exists(ctx, registered[i])
		return err
	})
	var names []string
	for i, name := range registered {
		if exists[i] {
			names = append(names, name)
		}
	}
	for _, sale := range recorded {
		names = append(names, sale.Name)
	}
	return names, err
}

func needLedger(v *shard.Sale, purpose string) error {
	if !v.HasLedger() {
		return engine.Invalidf("sale %q is %s, so it has no ledger to %s", v.Name, RedisOnly, purpose)
	}
	return nil
}
