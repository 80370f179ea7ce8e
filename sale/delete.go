package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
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
		if v.Participate(); v.HasLedger() {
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
	return v.Home().Remove(ctx)
}

// needNoHolds first expires those that are overdue.
func needNoHolds(ctx context.Context, s *shard.Shard) error {
	found, err := s.Describe(ctx)
	if err == nil && found.Head.Holds > 0 && found.Head.NextDeadlineMS <= found.NowMS && found.Log.Status != string(replica.Frozen) {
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
	home := v.Home()
	found, err := home.Describe(ctx)
	switch {
	case err != nil:
		return err
	case !found.Present && !found.AwaitsUpgrade:
		return problem.ErrGone
	case force:
		err = home.Remove(ctx)
	default:
		err = removeUnlessHeld(ctx, home)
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

func (s *Sales) deleteRecorded(ctx context.Context, v *shard.Sale, force bool) error {
	// A process with the wrong Redis, or a copy of the database, must delete from neither.
	_, err := s.pool.Home.Reside(ctx)
	if err == nil && force {
		err = s.markDeleted(ctx, v, nil)
	} else if err == nil {
		err = s.deleteWhole(ctx, v)
	}
	if errors.Is(err, ErrHalted) || !force && errors.Is(err, engine.ErrUnavailable) && hasBacklog(ctx, v) {
		return fmt.Errorf("%w: %s", ErrUncopied, err.Error())
	} else if err != nil {
		return err
	}
	return problem.PartlyDone(removeShards(ctx, v))
}

// hasBacklog is false if Redis does not say.
func hasBacklog(ctx context.Context, v *shard.Sale) bool {
	return slices.ContainsFunc(v.Shards, func(s *shard.Shard) bool {
		found, err := s.Describe(ctx)
		return err == nil && found.Log.Backlog > 0 && found.Head.Seq > s.Replica.Known().Seq
	})
}

func (s *Sales) markDeleted(ctx context.Context, v *shard.Sale, seqs []int64) error {
	ctx, cancel := s.pool.QueryContext(ctx)
	defer cancel()
	err := s.store.Delete(ctx, v.ID, seqs)
	if err == nil || errors.Is(err, journal.ErrNoSale) {
		return nil
	} else if errors.Is(err, journal.ErrMoved) {
		return err
	}
	return engine.Unknown(problem.Ledger(err))
}

// deleteWhole marks the sale as deleted while it takes no calls and all of it is in the ledger.
func (s *Sales) deleteWhole(ctx context.Context, v *shard.Sale) error {
	for retries := (shard.Retries{}); ; {
		err := v.EachShard(func(on *shard.Shard) error {
			if err := on.Replica.SyncFully(ctx); err != nil {
				return err
			}
			return needNoHolds(ctx, on)
		})
		if err == nil {
			err = s.freezeAndMark(ctx, v)
		}
		if !errors.Is(err, journal.ErrMoved) {
			return err
		}
		if err := retries.Wait(ctx, v.Home(), "keeps being rebuilt"); err != nil {
			return err
		}
	}
}

// freezeTime is how long a sale stays frozen if the process that is deleting it dies.
const freezeTime = 4 * time.Second

// freezeAndMark returns ErrMoved if a shard did not stay frozen. The ledger checks that too, by its cursors.
func (s *Sales) freezeAndMark(ctx context.Context, v *shard.Sale) (err error) {
	epochs, seqs := make([]int64, len(v.Shards)), make([]int64, len(v.Shards))
	defer func() {
		if err != nil && !errors.Is(err, engine.ErrOutcomeUnknown) {
			_ = v.EachShard(func(on *shard.Shard) error { // else it thaws by itself
				_, err := on.ChangeStatus(context.WithoutCancel(ctx), epochs[on.Index], replica.Frozen, replica.Open, 0)
				return err
			})
		}
	}()
	stillFrozen := func(on *shard.Shard) error {
		frozen, err := on.ChangeStatus(ctx, epochs[on.Index], replica.Open, replica.Frozen, freezeTime)
		if err == nil && !frozen {
			return journal.ErrMoved
		}
		return problem.Aside(err)
	}
	err = v.EachShard(func(on *shard.Shard) error {
		epochs[on.Index] = on.Replica.Known().Epoch
		if err := stillFrozen(on); err != nil {
			return err
		}
		if err := on.Replica.Sync(ctx); err != nil {
			return err
		}
		seqs[on.Index] = on.Replica.Known().Seq
		return nil
	})
	if err == nil {
		err = s.needHooksServed(ctx, v, seqs, time.Now().Add(freezeTime/2))
	}
	if err != nil {
		return err
	}
	// That may have taken a while, so the freeze is renewed, and nothing must have slipped in.
	err = v.EachShard(func(on *shard.Shard) error {
		if err := stillFrozen(on); err != nil {
			return err
		}
		found, err := on.Describe(ctx)
		if err == nil && (!found.Present || found.Head.Seq != seqs[on.Index]) {
			return journal.ErrMoved
		}
		return cmp.Or(err, needNoHolds(ctx, on))
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, freezeTime*3/4)
	defer cancel()
	return s.markDeleted(ctx, v, seqs)
}
