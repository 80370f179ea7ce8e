package sale

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// DeleteOptions adjusts Delete.
type DeleteOptions struct {
	// Force deletes the sale even if that strands open holds or loses what only Redis
	// has, and from Redis even if it belongs to a ledger that this process lacks.
	Force bool
}

// Delete removes a sale from Redis and frees its name. The ledger keeps its rows, and a feed's cursor can
// still be read to the end. It returns ErrHoldsOpen while any order is held, and ErrUncopied if the
// ledger, or one of its hooks, cannot be brought up to date first.
func (s *Sales) Delete(ctx context.Context, sale string, options DeleteOptions) (err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.delete", sale)
	defer op.End(&err)
	found := false
	err = s.with(ctx, sale, func(v *shard.Sale) (err error) {
		found = true
		v.Participate()
		if v.HasLedger() {
			err = s.deleteRecorded(ctx, v, options.Force)
		} else {
			err = s.deleteRedisOnly(ctx, v, options.Force)
		}
		if err == nil {
			s.pool.Forget(v)
		}
		return err
	})
	if options.Force && !found && errors.Is(err, ErrWrongLedger) {
		if stored, storedErr := s.pool.Stored(ctx, sale); storedErr == nil {
			return removeShards(ctx, stored)
		}
	}
	return err
}

// removeShards takes shard 0 last, since that is how the others are found.
func removeShards(ctx context.Context, v *shard.Sale) error {
	others := v.Shards[1:]
	if err := shard.Together(len(others), func(i int) error { return others[i].Remove(ctx) }); err != nil {
		return err
	}
	return v.First().Remove(ctx)
}

// needNoHolds returns ErrHoldsOpen if the shard has holds, after expiring those that are overdue.
func needNoHolds(ctx context.Context, s *shard.Shard) error {
	found, err := s.Describe(ctx)
	hasOverdue := found.Head.Holds > 0 && found.Head.NextDeadlineMS <= found.NowMS
	if err == nil && hasOverdue && found.Log.Status != string(replica.Frozen) {
		if _, err = s.Sweep(ctx, math.MaxInt); err == nil {
			found, err = s.Describe(ctx)
		}
	}
	if err == nil && found.Head.Holds > 0 {
		return errHoldsOpen
	}
	return problem.Aside(err)
}

var errHoldsOpen = fmt.Errorf("%w, whose buyers may be paying; pause it and wait for them to end, or force the delete", ErrHoldsOpen)

func (s *Sales) deleteRedisOnly(ctx context.Context, v *shard.Sale, force bool) error {
	only := v.First()
	found, err := only.Describe(ctx)
	switch {
	case err != nil:
		return err
	case !found.Present && !found.AwaitsUpgrade:
		return problem.ErrGone
	case force:
		err = only.Remove(ctx)
	default:
		err = removeUnlessHeld(ctx, only)
	}
	if err != nil {
		return err
	}
	return problem.PartlyDone(s.pool.Register(ctx, v.Name, false))
}

func removeUnlessHeld(ctx context.Context, s *shard.Shard) error {
	if _, err := s.Read(ctx, shard.NoWait); err != nil { // which upgrades it
		return err
	}
	if err := needNoHolds(ctx, s); err != nil {
		return err
	}
	removed, err := s.RemoveUnlessHeld(ctx)
	if err == nil && !removed {
		return errHoldsOpen
	}
	return err
}
