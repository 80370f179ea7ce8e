package sale

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/catalog"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// Apply creates a sale, or brings it into line with spec, and returns it as Get does. Applying the
// same spec again changes nothing: orders, restocks and counts stay, and so do a pause and a Delist.
//
// An item that the last spec had and this one leaves out is delisted, and keeps its stock for the day that
// it comes back. Items that only SetItems has listed are left alone.
//
// It returns ErrCannotApply, and changes nothing, for stock below what is held and sold, for leaving
// out a listed item that has either, and for another Durability or Shards. A change to more than
// 250 items is made in parts; if one fails, the error is stockade.ErrOutcomeUnknown, and applying again finishes it.
func (s *Sales) Apply(ctx context.Context, spec Spec) (applied Sale, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.apply", spec.Name)
	defer op.End(&err)
	if spec, err = s.checkSpec(spec); err != nil {
		return Sale{}, err
	}
	wanted := catalogSpec(spec)
	for attempt := 0; ; attempt++ {
		err := s.with(ctx, spec.Name, func(v *shard.Sale) (err error) {
			if err := checkLayout(ctx, v, spec); err != nil {
				return err
			}
			if err := syncWriteBehind(ctx, v); err != nil {
				return err
			}
			if err := catalog.Apply(ctx, v, wanted, false); err != nil {
				return publicError(err)
			}
			if !v.HasLedger() {
				err = s.pool.Register(ctx, v.Name, true) // in case the set was evicted
			}
			if err == nil {
				applied, err = get(ctx, v)
			}
			return problem.PartlyDone(err)
		})
		if attempt > 0 && spec.Durability == RedisOnly && errors.Is(err, engine.ErrUnavailable) {
			return applied, engine.Unknown(err) // creating it applied it
		}
		if !errors.Is(err, ErrUnknownSale) || attempt == 2 {
			return applied, err
		}
		if err := s.create(ctx, spec, wanted); err != nil {
			return Sale{}, err
		}
	}
}

// checkSpec returns a valid spec with its defaults.
func (s *Sales) checkSpec(spec Spec) (Spec, error) {
	if err := spec.Validate(); err != nil {
		return spec, err
	}
	if spec = spec.withDefaults(); spec.Durability != RedisOnly && s.store == nil {
		return spec, engine.Invalidf("a %s sale needs a ledger: give one for %s or %s, or choose %s, which loses orders if Redis does",
			spec.Durability, Committed, WriteBehind, RedisOnly)
	}
	return spec, nil
}

// checkLayout refuses another durability or number of shards, having made sure that the sale still exists.
func checkLayout(ctx context.Context, v *shard.Sale, spec Spec) error {
	if Durability(v.Durability) == spec.Durability && len(v.Shards) == spec.Shards {
		return nil
	}
	if _, err := v.First().Read(ctx, shard.UntilCommitted); errors.Is(err, problem.ErrGone) {
		return err
	}
	return fmt.Errorf("%w: sale %q has durability %s and shards %d, which cannot change", ErrCannotApply, v.Name, v.Durability, len(v.Shards))
}

// syncWriteBehind keeps the counts of a stale Redis out of the plan and the answer. Only a committed sale's reads notice one.
func syncWriteBehind(ctx context.Context, v *shard.Sale) error {
	if Durability(v.Durability) != WriteBehind {
		return nil
	}
	v.Participate()
	return v.EachShard(func(on *shard.Shard) error { return on.Replica.Sync(ctx) })
}

// create makes a sale without a ledger by applying it. Any other only gets its rows: its first use "rebuilds" its empty shards.
func (s *Sales) create(ctx context.Context, spec Spec, wanted catalog.Spec) error {
	if _, err := catalog.NewPlan(ctx, nil, wanted); err != nil {
		return err
	}
	fixed := journal.Sale{
		ID: 1 + rand.Int64N(1<<53-1), Name: spec.Name, Prefix: s.pool.Engine.Config().Prefix, Durability: string(spec.Durability), Shards: spec.Shards,
	}
	if spec.Durability == RedisOnly {
		if err := s.pool.Register(ctx, spec.Name, true); err != nil {
			return problem.Aside(err)
		}
		// If another process has made it first, the caller applies to that one.
		if err := catalog.Apply(ctx, s.pool.NewSale(fixed), wanted, true); !errors.Is(err, problem.ErrGone) {
			return publicError(err)
		}
		return nil
	}
	if _, err := s.pool.Home.Reside(ctx); err != nil {
		return err
	}
	ctx, cancel := s.pool.QueryContext(ctx)
	defer cancel()
	_, err := s.store.Create(ctx, fixed)
	return problem.Ledger(err)
}

// Pause refuses new orders with ErrPaused until Resume. Confirms, cancels and refunds go on.
func (s *Sales) Pause(ctx context.Context, sale string) (err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.pause", sale)
	defer op.End(&err)
	return s.with(ctx, sale, func(v *shard.Sale) error { return catalog.SetPaused(ctx, v, true) })
}

// Resume undoes Pause.
func (s *Sales) Resume(ctx context.Context, sale string) (err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.resume", sale)
	defer op.End(&err)
	return s.with(ctx, sale, func(v *shard.Sale) error { return catalog.SetPaused(ctx, v, false) })
}
