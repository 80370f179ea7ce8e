package sale

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/replica"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// MoveOptions adjusts Move.
type MoveOptions struct {
	// Force moves even while other processes use the old pair, which can lose their orders, and to a database that lacks some.
	Force bool
}

// Move pairs this process's Redis with its database for good, after either has been replaced, and loads all of
// the ledger's sales under the prefix. Processes that have the old one get ErrWrongRedis or ErrWrongLedger from then on.
// RedisOnly sales stay where they are. It returns ErrUncopied if that could lose orders of processes that are still
// running, or if the database lacks some that Redis has. Close the old processes first: it cannot see what one that crashed left uncopied.
func (s *Sales) Move(ctx context.Context, options MoveOptions) error {
	if s.store == nil {
		return engine.Invalidf("moving sales needs their ledger")
	}
	if !options.Force {
		// A database that is empty, as after a restore that failed, has no sale that could be found lacking.
		if err := s.CheckLedger(ctx); err != nil {
			return err
		}
		if err := s.eachSale(ctx, needWholeLedger); err != nil {
			return err
		}
	}
	if err := s.pool.Home.Move(ctx, options.Force); err != nil {
		return err
	}
	return s.Load(ctx)
}

// needWholeLedger keeps a backup from taking Redis away from the database that has all of its orders.
func needWholeLedger(ctx context.Context, v *shard.Sale) error {
	if !v.HasLedger() {
		return nil
	}
	return v.EachShard(func(s *shard.Shard) error {
		switch _, err := s.Inspect(ctx); {
		case errors.Is(err, ErrHalted):
			return fmt.Errorf("%w: this Redis has orders that this database lacks; bring it up to date, or rebuild and accept the loss", ErrUncopied)
		case errors.Is(err, ErrNotLoaded):
			return nil
		default:
			return err
		}
	})
}

// Load returns when Redis has every sale, in today's format. Any process that is not Passive does
// the same in the background, so this is for a tool that upgrades, or that must know when it is done.
func (s *Sales) Load(ctx context.Context) error { return s.eachSale(ctx, load) }

// eachSale goes on after a failure, and returns the first of each group.
func (s *Sales) eachSale(ctx context.Context, work func(context.Context, *shard.Sale) error) error {
	const salesAtOnce = 16
	names, err := s.List(ctx)
	errs := []error{err}
	for some := range slices.Chunk(names, salesAtOnce) {
		errs = append(errs, shard.Together(len(some), func(i int) error {
			if err := s.with(ctx, some[i], func(v *shard.Sale) error { return work(ctx, v) }); err != nil && !errors.Is(err, ErrUnknownSale) {
				return fmt.Errorf("sale %q: %w", some[i], err)
			}
			return nil
		}))
	}
	return errors.Join(errs...)
}

func load(ctx context.Context, v *shard.Sale) error {
	v.Participate()
	return v.EachShard(func(s *shard.Shard) error {
		for {
			found, err := s.Describe(ctx)
			if err != nil {
				return err
			}
			// A large sale takes longer to load than one call waits.
			_, err = s.Read(ctx, shard.UntilCommitted)
			if stillAtWork := errors.Is(err, replica.ErrSlow) || found.AwaitsUpgrade && errors.Is(err, shard.ErrBusy); !stillAtWork {
				return err
			}
		}
	})
}

// CheckLedger is for a program's start. It returns ErrWrongLedger if the ledger has no sale under the prefix while
// Redis has one of another ledger, as when two machines each have a SQLite file of their own. It may scan Redis's keys.
func (s *Sales) CheckLedger(ctx context.Context) error { return s.pool.CheckLedger(ctx) }
