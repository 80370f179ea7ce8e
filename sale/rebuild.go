package sale

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// RebuildOptions adjusts Rebuild.
type RebuildOptions struct {
	// DryRun only reports what would happen.
	DryRun bool
	// AcceptLoss rebuilds a halted sale too. What only Redis has is erased.
	AcceptLoss bool
	// Progress is called with the number of orders so far.
	Progress func(orders int64)
}

// Rebuilt is the answer of Rebuild.
type Rebuilt struct {
	// Orders is how many the ledger has, and so Redis after the rebuild.
	Orders int64 `json:"orders"`
	// Uncopied is how many events were not yet known to be in the ledger. They are copied first, unless Halted.
	Uncopied int64 `json:"uncopied"`
	// Halted means that the ledger had lost commits.
	Halted bool `json:"halted"`
}

// Rebuild replaces a sale's data in Redis with the ledger's. That happens by
// itself when Redis loses data; call this after an Audit finds Redis damaged, or
// to end a halt. Calls on the sale wait meanwhile.
func (s *Sales) Rebuild(ctx context.Context, sale string, options RebuildOptions) (result Rebuilt, err error) {
	err = s.with(ctx, sale, func(v *view) error {
		if err := v.needLedger("rebuild from"); err != nil {
			return err
		}
		if result, err = v.inspect(ctx); err != nil {
			return err
		}
		count := tracker(&result.Orders, options.Progress)
		if options.DryRun {
			return v.countOrders(ctx, count)
		}
		if result.Halted && !options.AcceptLoss {
			return fmt.Errorf("%w: the sale is halted, and a rebuild would erase the orders that only Redis has; accept the loss to go on", ErrUncopied)
		}
		v.belongsHere.Store(true)
		if result.Halted {
			if err := v.removeShards(ctx); err != nil {
				return err
			}
		}
		err = v.eachShard(func(sh *shard) error {
			sh.copier.onLoaded.Store(&count)
			defer sh.copier.onLoaded.Store(nil)
			if err := sh.copier.drainFully(ctx); err != nil || result.Halted {
				return err
			}
			return sh.rebuild(ctx)
		})
		if err != nil {
			return err
		}
		// Another process may have done part of the loading.
		result.Orders = 0
		return v.countOrders(ctx, tracker(&result.Orders, nil))
	})
	return result, err
}

// rebuild closes a whole shard. Any copier then commits the rest of its log and
// loads it anew, so nothing depends on this process staying alive.
func (sh *shard) rebuild(ctx context.Context) error {
	epoch := sh.copier.seen.Load().Epoch
	if err := sh.setStatus(ctx, epoch, statusOpen, statusLoading); err != nil {
		return err
	}
	if err := sh.copier.drainFully(ctx); err != nil {
		return err
	}
	if sh.copier.seen.Load().Epoch == epoch {
		return engine.Unavailable(fmt.Errorf("sale %q was not rebuilt: it is being deleted, or Redis failed over", sh.view.Name))
	}
	return nil
}

// tracker returns a function that adds to total from any goroutine, and reports it.
func tracker(total *int64, progress func(int64)) func(int) {
	var mu sync.Mutex
	return func(more int) {
		mu.Lock()
		defer mu.Unlock()
		if *total += int64(more); progress != nil {
			progress(*total)
		}
	}
}

func (v *view) needLedger(purpose string) error {
	if v.durability == RedisOnly {
		return engine.Invalidf("sale %q is %s, so it has no ledger to %s", v.Name, RedisOnly, purpose)
	}
	return nil
}

func (v *view) countOrders(ctx context.Context, count func(int)) error {
	return v.eachShard(func(sh *shard) error {
		return sh.eachOrderPage(ctx, func(page []Order) error {
			count(len(page))
			return nil
		})
	})
}

// inspect compares Redis with the ledger.
func (v *view) inspect(ctx context.Context) (result Rebuilt, err error) {
	for _, sh := range v.shards {
		found, err := sh.sales.describe(ctx, sh.key)
		if err != nil {
			return result, err
		}
		cursor, err := sh.cursor(ctx)
		if err != nil && !errors.Is(err, journal.ErrNoSale) {
			return result, err
		}
		if found.identity == sh.identity {
			result.Halted = result.Halted || ledgerBehind(cursor, found.epoch, found.tail) ||
				found.status == statusHalted && errors.Is(sh.copier.drain(ctx), ErrHalted)
			if !found.copiedBy(cursor) {
				result.Uncopied += found.backlog
			}
		}
	}
	return result, nil
}

func (sh *shard) cursor(ctx context.Context) (journal.Cursor, error) {
	ctx, cancel := sh.sales.ledgerContext(ctx)
	defer cancel()
	cursor, err := sh.sales.store.Cursor(ctx, sh.inLedger())
	if err != nil {
		return cursor, ledgerError(err)
	}
	return cursor, nil
}

func (v *view) removeShards(ctx context.Context) error {
	return v.eachShard(func(sh *shard) error { return sh.sales.remove(ctx, sh.key, sh.identity) })
}
