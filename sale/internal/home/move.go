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
	return k.alone(ctx, func(ctx context.Context) error {
		for {
			seen, err := k.look(ctx)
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

func (k *Keeper) checkMove(ctx context.Context, seen evidence) error {
	if seen.isCopyOfDatabase() && seen.marker.inUse() {
		// The last beat may be that of a process that has just ended.
		if err := engine.Sleep(ctx, quiet); err != nil {
			return err
		}
		if later, err := k.look(ctx); err != nil {
			return err
		} else if later.marker.inUse() {
			return fmt.Errorf("%w: processes are using this Redis with the database at %s; stop them first",
				problem.ErrUncopied, seen.marker.database.Address)
		}
	}
	if keepsItsRedis := judge(seen) == join; keepsItsRedis || seen.home.ID == "" {
		return nil
	}
	name, err := k.writeBehindSale(ctx)
	if name == "" {
		return err
	}
	// A silence proves nothing until it has been watched: one resident may just have left, or the database come back.
	if err := engine.Sleep(ctx, quiet); err != nil {
		return err
	}
	if later, err := k.readHome(ctx); err != nil || later.Beats == seen.home.Beats {
		return err
	}
	return fmt.Errorf("%w: processes are still selling the write-behind sale %q from the Redis at %s; "+
		"stop them first, which copies their orders", problem.ErrUncopied, name, seen.home.Address)
}
