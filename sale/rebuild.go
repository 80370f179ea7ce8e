package sale

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
	"github.com/stockade-go/stockade/sale/internal/shard"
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
	// Orders is how many the ledger has. Those that have not retired are in Redis after the rebuild.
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
	ctx, op := s.pool.Engine.Begin(ctx, "sale.rebuild", sale)
	defer op.End(&err)
	err = s.with(ctx, sale, func(v *shard.Sale) error {
		if err := needLedger(v, "rebuild from"); err != nil {
			return err
		}
		if !options.DryRun {
			v.Participate()
		}
		if result, err = inspect(ctx, v); err == nil && !options.DryRun {
			err = s.rebuild(ctx, v, result.Halted, options)
		}
		for i := 0; i < len(v.Shards) && err == nil; i++ {
			var count int64
			count, err = s.store.CountOrders(ctx, v.Shards[i].InLedger())
			result.Orders, err = result.Orders+count, problem.Ledger(err)
		}
		return err
	})
	return result, err
}

// inspect compares Redis with the ledger.
func inspect(ctx context.Context, v *shard.Sale) (result Rebuilt, err error) {
	for _, s := range v.Shards {
		found, err := s.Describe(ctx)
		if err != nil {
			return result, err
		}
		_, err = s.Inspect(ctx)
		// Only an attempt to commit shows whether an entry is still damaged, or whether an older format's log fits.
		mayBeHalted := err == nil && found.Log.Status == string(replica.Halted) || found.AwaitsUpgrade
		if mayBeHalted && v.Participates() {
			err = s.Replica.SyncFully(ctx)
		} else if mayBeHalted && !found.AwaitsUpgrade {
			err = ErrHalted
		}
		if err != nil && !errors.Is(err, ErrHalted) && !errors.Is(err, ErrNotLoaded) {
			return result, err
		}
		result.Halted = result.Halted || errors.Is(err, ErrHalted)
		if cursor := s.Replica.Known(); cursor.Epoch != found.Log.Epoch || cursor.Seq < found.Head.Seq {
			result.Uncopied += found.Log.Backlog
		}
	}
	return result, nil
}

func (s *Sales) rebuild(ctx context.Context, v *shard.Sale, halted bool, options RebuildOptions) error {
	if halted && !options.AcceptLoss {
		return fmt.Errorf("%w: the sale is halted, and a rebuild would erase the orders that only Redis has; accept the loss to go on", ErrUncopied)
	}
	// A process with the wrong Redis, or a copy of the database, must not close the sale.
	_, err := s.pool.Home.Reside(ctx)
	if halted && (errors.Is(err, ErrWrongLedger) || errors.Is(err, ErrWrongRedis)) {
		err = s.pool.Home.Move(ctx, false) // The backup may have been restored to another place than the database was.
	}
	if halted && err == nil {
		err = removeShards(ctx, v)
	}
	if err != nil {
		return err
	}
	count := tracker(new(int64), options.Progress)
	return v.EachShard(func(on *shard.Shard) error {
		on.OnLoaded(&count)
		defer on.OnLoaded(nil)
		found, err := on.Describe(ctx)
		if err == nil {
			err = on.Replica.SyncFully(ctx)
		}
		if rebuiltAlready := halted || !found.Present; err != nil || rebuiltAlready {
			return err
		}
		return rebuildWhole(ctx, on)
	})
}

// rebuildWhole closes a shard that Redis has. Any process then commits the rest of
// its log and loads it anew, so nothing depends on this one staying alive.
func rebuildWhole(ctx context.Context, s *shard.Shard) error {
	epoch := s.Replica.Known().Epoch
	if _, err := s.ChangeStatus(ctx, epoch, replica.Open, replica.Loading, 0); err != nil {
		return err
	}
	if err := s.Replica.SyncFully(ctx); err != nil {
		return err
	}
	if s.Replica.Known().Epoch == epoch {
		return engine.Unavailable(fmt.Errorf("sale %q was not rebuilt: it is being deleted, or Redis failed over", s.Sale.Name))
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
