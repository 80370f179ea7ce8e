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
		if result.Halted {
			err = v.removeShards(ctx)
		} else {
			err = v.frozen(ctx, func(ctx context.Context, epochs []int64) error {
				return v.eachShard(func(sh *shard) error { return sh.setStatus(ctx, epochs[sh.index], statusFrozen, statusLoading) })
			})
		}
		if err != nil {
			return err
		}
		err = v.eachShard(func(sh *shard) error {
			sh.copier.onLoaded.Store(&count)
			defer sh.copier.onLoaded.Store(nil)
			return sh.copier.drainFully(ctx)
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

// inspect compares Redis with the ledger, and changes neither.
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
			result.Halted = result.Halted || ledgerBehind(cursor, found.epoch, found.tail)
			if cursor.Epoch != found.epoch || cursor.Seq < found.seq {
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

// frozen runs work while the sale takes no calls and all of it is in the ledger.
// If this process dies, the sale thaws when the leases run out.
func (v *view) frozen(ctx context.Context, work func(ctx context.Context, epochs []int64) error) error {
	err := v.freezeFrom(ctx, nil, work)
	if errors.Is(err, errOvertaken) {
		return engine.Unavailable(err)
	}
	return err
}

func (v *view) freezeFrom(ctx context.Context, epochs []int64, work func(context.Context, []int64) error) error {
	if len(epochs) == len(v.shards) {
		return work(ctx, epochs)
	}
	sh := v.shards[len(epochs)]
	if err := sh.copier.drainFully(ctx); err != nil {
		return err
	}
	epoch := sh.copier.seen.Load().Epoch
	if err := sh.renew(ctx, epoch, leaseTime); err != nil {
		return err
	}
	return sh.underLease(ctx, epoch, func(ctx context.Context) error {
		if err := sh.setStatus(ctx, epoch, statusOpen, statusFrozen); err != nil {
			return err
		}
		// Not for long: if Redis loses the shard now, this lease blocks its rebuild.
		if err := sh.copier.drain(ctx); err != nil {
			return err
		}
		return v.freezeFrom(ctx, append(epochs, epoch), work)
	})
}

func (v *view) removeShards(ctx context.Context) error {
	return v.eachShard(func(sh *shard) error { return sh.sales.remove(ctx, sh.key, sh.identity) })
}
