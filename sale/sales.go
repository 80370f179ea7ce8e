// Package sale sells limited stock: flash sales, coupons and points malls.
//
// A sale is the unit of atomicity. An order takes stock, counts towards the
// buyer's limits and moves balances, or does none of it. Every write has an id
// or is idempotent by nature, so after stockade.ErrOutcomeUnknown it can be repeated.
//
// Names and ids are up to 128 bytes of UTF-8, without control characters.
package sale

import (
	"context"
	"embed"
	"errors"
	"sync"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/internal/lua"
)

//go:embed lua
var luaFiles embed.FS

var scripts = lua.NewPackage("sale", luaFiles)

// Config adjusts Sales.
type Config struct {
	// Ledger records sales in SQL. Without one, only RedisOnly sales can be used.
	Ledger Ledger
	// Passive turns off the background work that, for every sale, expires holds,
	// copies what other processes left uncopied, and rebuilds. All of that still
	// happens for a sale that is used. It suits short-lived tools. As one may be given
	// the wrong Redis, a WriteBehind sale that it has never found there is left to Apply or Rebuild.
	Passive bool
	// OnOrder, for metrics, runs after each Order in a sale that exists. The outcome
	// is "accepted", "replayed", the error's stockade.Code, or "abandoned" if the
	// context ended first. It must be quick.
	OnOrder func(sale, outcome string)
}

// Sales runs the sales under a client's prefix. It is safe for concurrent use,
// and stops when the client is closed.
type Sales struct {
	engine *engine.Engine
	store  journal.Store[Order, Event] // nil without a ledger
	ops    ops
	gate   *engine.Gate

	passive bool
	onOrder func(sale, outcome string)

	views   sync.Map // name to *view
	loading sync.Map // name to *viewLoad

	life    context.Context // of background work
	endLife context.CancelFunc
	tasksMu sync.Mutex
	tasks   sync.WaitGroup
}

// New returns the Sales of a client. Make one for a process.
func New(client *stockade.Client, config Config) (*Sales, error) {
	if client == nil {
		return nil, engine.Invalidf("the client is nil")
	}
	e := (*engine.Engine)(client)
	s := &Sales{engine: e, ops: newOps(e), gate: engine.NewGate(e.Config().MaxPending), passive: config.Passive, onOrder: config.OnOrder}
	if config.Ledger != nil {
		s.store = config.Ledger.Journal()
	}
	s.life, s.endLife = context.WithCancel(context.Background())
	if !config.Passive {
		s.background(s.keepUp)
	}
	e.OnClose(s.close)
	return s, nil
}

// background starts a task that close waits for, unless it is too late.
func (s *Sales) background(task func()) bool {
	s.tasksMu.Lock()
	defer s.tasksMu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.tasks.Go(task)
	return true
}

// close lets calls end, and copies what this process wrote behind.
func (s *Sales) close(ctx context.Context) error {
	errs := []error{s.gate.Close(ctx)}
	for _, v := range s.knownViews() {
		for _, sh := range v.shards {
			if sh.copier != nil && sh.copier.wroteBehind.Load() && errors.Join(errs...) == nil {
				if err := sh.copier.drainFully(ctx); !errors.Is(err, errStale) {
					errs = append(errs, err)
				}
			}
		}
	}
	s.tasksMu.Lock()
	s.endLife()
	s.tasksMu.Unlock()
	_, err := engine.Await(ctx, func() (struct{}, error) {
		s.tasks.Wait()
		return struct{}{}, nil
	})
	return errors.Join(append(errs, err)...)
}

// with runs work on a sale, again if the sale proves to have been replaced.
func (s *Sales) with(ctx context.Context, name string, work func(*view) error) error {
	if err := s.gate.Enter(); err != nil {
		return err
	}
	defer s.gate.Leave()
	for range 4 {
		v, err := s.view(ctx, name)
		if err != nil {
			return err
		}
		if err = work(v); err != errStale { //nolint:errorlint // It is never wrapped, and errors.Is is slow for refusals.
			return err
		}
		s.views.CompareAndDelete(name, v)
	}
	return unknownSale(name)
}

// together runs work for each of count parts at once, and returns the first error in their order.
func together(count int, work func(i int) error) error {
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
