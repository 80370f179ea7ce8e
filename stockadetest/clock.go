package stockadetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

// patience bounds what should take milliseconds, on a machine that may be overloaded.
const patience = time.Minute

// Now returns the clock's time. Use it in place of time.Now for a sale's StartsAt and EndsAt.
func (s *Stockade) Now() time.Time { return s.server.Now() }

// Advance moves the clock forward, as if your process had been paused for that long. When it returns:
//
//   - Holds that are due have expired. The ledger has every event, and each hook has had them or has failed.
//   - Leases that are due have ended, even those of a held Lock, whose context has ended too. Waiters are woken.
//   - Sales have started or ended, limits have room again, and keys have expired.
//
// Go's own timers are not affected, so deadlines and the pauses of Limiter.Wait take real time.
// Advance(0) only waits for the ledger and the hooks. Advance panics if d is negative, or after Close.
func (s *Stockade) Advance(d time.Duration) {
	if d < 0 {
		panic(fmt.Sprintf("stockadetest: the clock cannot go back by %v", -d))
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	s.server.Advance(d)
	(*engine.Engine)(s.Client).ClockJumped(ctx)
	if err := s.settleSales(ctx); err != nil {
		panic(fmt.Errorf("stockadetest: advance the clock: %w", err))
	}
}

func (s *Stockade) settleSales(ctx context.Context) error {
	names, err := s.Sales.List(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := s.settle(ctx, name); err != nil && !errors.Is(err, sale.ErrUnknownSale) {
			return fmt.Errorf("sale %q: %w", name, err)
		}
	}
	return nil
}

func (s *Stockade) settle(ctx context.Context, name string) error {
	// Each read expires some of the holds that are due.
	for before := int64(-1); ; {
		current, err := s.Sales.Summary(ctx, name)
		if err != nil {
			return err
		}
		if before >= 0 && current.Totals.Holds >= before {
			break
		}
		before = current.Totals.Holds
	}
	isBehind := func(hook sale.HookHealth) bool { return hook.Behind > 0 && hook.Failure == "" }
	for attempt := 0; ; attempt++ {
		health, err := s.Sales.Health(ctx, name)
		if err != nil || health.Backlog == 0 && !slices.ContainsFunc(health.Hooks, isBehind) {
			return err
		}
		if err := engine.Sleep(ctx, engine.Backoff(min(attempt, 4))); err != nil {
			return fmt.Errorf("the ledger or a hook is still behind: %w", err)
		}
	}
}
