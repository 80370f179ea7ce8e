package home

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// Move makes this process's Redis and database a pair, whatever either was paired with.
// Unless forced, it refuses where that could lose orders.
func (k *Keeper) Move(ctx context.Context, force bool) error {
	return k.locked(ctx, func(ctx context.Context) error {
		for {
			seen, err := k.readEvidence(ctx)
			if err == nil && !force {
				err = k.checkMove(ctx, seen)
			}
			if err != nil {
				return err
			}
			if err := k.claimAnew(ctx, seen); !errors.Is(err, journal.ErrMoved) {
				return err
			}
		}
	})
}

// checkMove refuses while other processes use the pair that a move would break up.
func (k *Keeper) checkMove(ctx context.Context, seen evidence) error {
	usedWithAnotherDatabase := seen.isCopyOfDatabase() && seen.marker.inUse()
	var writeBehind string // a sale whose orders the old Redis may hold alone
	if changesRedis := seen.home.ID != "" && judge(seen) != join; changesRedis {
		var err error
		if writeBehind, err = k.writeBehindSale(ctx); err != nil {
			return err
		}
	}
	if !usedWithAnotherDatabase && writeBehind == "" {
		return nil
	}

	// One reading proves nothing: the last beat may be that of a process that has
	// just ended, and a silence that of a database that has just come back.
	if err := engine.Sleep(ctx, heartbeatTimeout); err != nil {
		return err
	}
	later, err := k.readEvidence(ctx)
	switch {
	case err != nil:
		return err
	case usedWithAnotherDatabase && later.marker.inUse():
		return fmt.Errorf("%w: processes are using this Redis with the database at %s; stop them first",
			problem.ErrUncopied, seen.marker.database.Address)
	case writeBehind != "" && later.home.Beats != seen.home.Beats:
		return fmt.Errorf("%w: processes are still selling the write-behind sale %q from the Redis at %s; "+
			"stop them first, which copies their orders", problem.ErrUncopied, writeBehind, seen.home.Address)
	}
	return nil
}
