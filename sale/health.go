package sale

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// Health is how a sale stands with Redis and its ledger. What concerns the ledger is zero for a RedisOnly sale.
type Health struct {
	Durability Durability
	// At is when it was read, by Redis's clock, which decides windows and holds.
	At time.Time
	// Backlog is how many events are not yet known to be in the ledger.
	Backlog int64
	// BacklogFull means that a shard has Spec.MaxBacklog of them.
	BacklogFull bool
	// Lag is the age of the oldest of them.
	Lag time.Duration
	// Rebuilds counts the times that a shard has been rebuilt.
	Rebuilds int64
	// Rebuilding means that a shard is being rebuilt, or needs to be.
	Rebuilding bool
	// Err is ErrHalted, why Redis refuses the sale's writes (such as stockade.ErrOutOfMemory),
	// or why this process cannot copy or reach the ledger.
	Err error
	// Hooks are all that the ledger knows, whichever processes have them. They are left out while it is slow or down.
	Hooks []HookHealth
}

// healthPatience is how long Health waits for the ledger.
const healthPatience = 250 * time.Millisecond

// Health changes nothing, and answers while the ledger is down. A database that can be
// read but not written shows here once an order has failed, and in Stores at once.
func (s *Sales) Health(ctx context.Context, sale string) (health Health, err error) {
	err = s.with(ctx, sale, func(v *shard.Sale) error {
		byShard, refusals := make([]Health, len(v.Shards)), make([]error, len(v.Shards))
		err := v.EachShard(func(on *shard.Shard) (err error) {
			if byShard[on.Index], err = healthOf(ctx, on); err == nil {
				refusals[on.Index] = s.redisRefusal(ctx, on.Key)
			}
			return err
		})
		if health = (Health{}); err != nil {
			return err
		}
		health.Durability, health.At = Durability(v.Durability), byShard[0].At
		for _, h := range byShard {
			health.Backlog, health.Lag, health.Rebuilds = health.Backlog+h.Backlog, max(health.Lag, h.Lag), health.Rebuilds+h.Rebuilds
			health.BacklogFull, health.Rebuilding = health.BacklogFull || h.BacklogFull, health.Rebuilding || h.Rebuilding
			health.Err = cmp.Or(health.Err, h.Err)
		}
		isHalted := errors.Is(health.Err, ErrHalted)
		if v.HasLedger() && (health.Err == nil || isHalted) {
			ctx, cancel := context.WithTimeout(ctx, 4*healthPatience)
			defer cancel()
			health.Hooks, _ = s.hookHealth(ctx, v)
		}
		if !isHalted {
			health.Err = cmp.Or(cmp.Or(refusals...), health.Err)
		}
		return nil
	})
	return health, err
}

func healthOf(ctx context.Context, s *shard.Shard) (Health, error) {
	found, err := s.Describe(ctx)
	switch {
	case err != nil:
		return Health{}, err
	case s.Replica == nil && !found.Present && !found.AwaitsUpgrade:
		return Health{}, problem.ErrGone
	case s.Replica == nil:
		return Health{At: timeOf(found.NowMS)}, nil
	}
	status := replica.Status(found.Log.Status)
	health := Health{
		At: timeOf(found.NowMS), BacklogFull: found.HasRules && found.Log.Backlog >= found.Rules.MaxBacklog,
		Backlog: found.Log.Backlog, Lag: found.Lag, Rebuilds: max(found.Log.Epoch-1, 0),
		Rebuilding: !found.Present || status == replica.Loading, Err: s.Replica.Trouble(),
	}
	if health.Err != nil && s.Sale.Participates() {
		s.Replica.Check() // An idle sale would keep a past failure until the upkeep's next pass.
	}
	if status == replica.Halted {
		health.Err = ErrHalted
	}
	if errors.Is(health.Err, problem.ErrGone) {
		return Health{}, problem.ErrGone
	} else if health.Err != nil {
		return health, nil
	}

	ctx, cancel := context.WithTimeout(ctx, healthPatience)
	defer cancel()
	switch seen, err := s.Replica.ReadCursor(ctx); {
	case err != nil && ctx.Err() != nil: // It may only be slow.
	case err != nil:
		health.Err = err
	case seen.Deleted:
		return Health{}, problem.ErrGone
	case found.Present && replica.LedgerBehind(seen.Cursor, found.Log.Epoch, found.Log.Mark):
		health.Err = ErrHalted
	case seen.Epoch == found.Log.Epoch && seen.Seq >= found.Head.Seq:
		health.Backlog, health.BacklogFull, health.Lag = 0, false, 0 // The entries are only waiting to be trimmed.
	case found.Present && seen.Epoch > found.Log.Epoch:
		health.Rebuilding = true
		if _, err := s.Inspect(ctx); errors.Is(err, ErrHalted) {
			health.Err = ErrHalted
		}
	}
	return health, nil
}
