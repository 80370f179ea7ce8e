package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// deleteRecorded deletes a sale that has a ledger: first there, and then from Redis.
func (s *Sales) deleteRecorded(ctx context.Context, v *shard.Sale, force bool) error {
	// A process with the wrong Redis, or a copy of the database, must delete from neither.
	_, err := s.pool.Home.Reside(ctx)
	if err == nil && force {
		err = s.markDeleted(ctx, v, nil)
	} else if err == nil {
		err = s.commitAndMark(ctx, v)
	}
	outageStrandsBacklog := !force && errors.Is(err, engine.ErrUnavailable) && hasBacklog(ctx, v)
	if errors.Is(err, ErrHalted) || outageStrandsBacklog {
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

// commitAndMark marks the sale as deleted while it takes no calls and all of it is in the ledger.
func (s *Sales) commitAndMark(ctx context.Context, v *shard.Sale) error {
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
		if err := retries.Wait(ctx, v.First(), "keeps being rebuilt"); err != nil {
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
	freeze := func(on *shard.Shard) error {
		frozen, err := on.ChangeStatus(ctx, epochs[on.Index], replica.Open, replica.Frozen, freezeTime)
		if err == nil && !frozen {
			return journal.ErrMoved
		}
		return problem.Aside(err)
	}
	err = v.EachShard(func(on *shard.Shard) error {
		epochs[on.Index] = on.Replica.Known().Epoch
		if err := freeze(on); err != nil {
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
		if err := freeze(on); err != nil {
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
