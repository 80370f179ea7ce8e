// Package upkeep does for every sale what its callers would, in case it has none: it expires
// holds, commits what a dead process left, rebuilds, and retires old orders.
//
// An idle sale costs almost nothing. One index in Redis says which shards are due, and a
// slow pass over all of them covers what that misses. Failures are left to the next
// visit: the engine and the replicas log their causes.
package upkeep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/replica"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

const (
	dueInterval = 200 * time.Millisecond
	// So many shards are visited at once, and so many such rounds may be under way.
	roundSize, maxRounds = 128, 4
	// The slow pass visits so many shards a second.
	passSize, passInterval = 48, time.Second
	// A visit that has more to do than fits in this time comes back at once.
	visitTime = 2 * time.Second
	// An entry that has waited this long may have lost its writer.
	orphanAge  = 250 * time.Millisecond
	retryDelay = time.Second
)

// Start runs the upkeep until the pool is closed.
func Start(pool *shard.Pool) {
	pool.Go(func() { visitDue(pool) })
	pool.Go(func() { visitAll(pool) })
}

func visitDue(pool *shard.Pool) {
	rounds := make(chan struct{}, maxRounds)
	for pause := dueInterval; engine.Sleep(pool.Life, pause) == nil; {
		rounds <- struct{}{}
		visits, _ := pool.TakeDue(pool.Life, roundSize)
		if pause = dueInterval; len(visits) == roundSize {
			pause = 0
		}
		if len(visits) == 0 || !pool.Go(func() { round(pool, visits, redisAlone); <-rounds }) {
			<-rounds
		}
	}
}

// visitAll passes over all shards, again and again. It pauses between chunks, except until it has
// made one whole pass since the start, or since Redis lost its data.
func visitAll(pool *shard.Pool) {
	for urgent := true; ; {
		lost := pauseOrLoss(pool)
		if pool.Life.Err() != nil {
			return
		}
		urgent = pass(pool, urgent || lost)
	}
}

// pass visits every shard once, and reports whether the next pass is urgent.
func pass(pool *shard.Pool, urgent bool) (nextIsUrgent bool) {
	visits, listedAll := listShards(pool)
	for some := range slices.Chunk(visits, passSize) {
		if pool.Life.Err() != nil {
			return false
		}
		round(pool, some, withLedger)
		if !urgent && len(some) == passSize && pauseOrLoss(pool) {
			return true // The shards that it has visited are lost too.
		}
	}
	return urgent && !listedAll
}

// pauseOrLoss waits for passInterval. It returns early, with true, if Redis has lost its data.
func pauseOrLoss(pool *shard.Pool) (lost bool) {
	select {
	case <-pool.RedisLost:
		return true
	case <-time.After(passInterval):
	case <-pool.Life.Done():
	}
	return false
}

func listShards(pool *shard.Pool) (visits []shard.Visit, complete bool) {
	registered, redisErr := pool.Registered(pool.Life)
	recorded, ledgerErr := pool.Recorded(pool.Life)
	counts := map[string]int{}
	for _, name := range registered {
		counts[name] = 1
	}
	for _, sale := range pool.Known() {
		counts[sale.Name] = len(sale.Shards)
	}
	for _, sale := range recorded {
		counts[sale.Name] = sale.Shards
	}
	for name, count := range counts {
		for index := range count {
			visits = append(visits, shard.Visit{Sale: name, Index: index})
		}
	}
	return visits, redisErr == nil && ledgerErr == nil
}

// depth says what a visit reads, even if Redis shows nothing amiss.
type depth int

const (
	redisAlone depth = iota
	withLedger
)

// round visits shards at once.
func round(pool *shard.Pool, visits []shard.Visit, reads depth) {
	ctx, cancel := context.WithTimeout(pool.Life, visitTime)
	defer cancel()
	_ = shard.Together(len(visits), func(i int) error {
		v := &visits[i]
		v.Next = shard.NoVisit
		err := pool.With(ctx, v.Sale, func(sale *shard.Sale) (err error) {
			if v.Index < len(sale.Shards) {
				v.Next, err = visit(ctx, sale.Shards[v.Index], reads)
			}
			return err
		})
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			v.Next = 0
		case errors.Is(err, problem.ErrWrongLedger) && reads == withLedger, errors.Is(err, problem.ErrWrongRedis), errors.Is(err, problem.ErrUnknownSale):
			v.Next = shard.NoVisit
		case err != nil:
			v.Next = retryDelay
		}
		return nil
	})
	_ = pool.Reschedule(pool.Life, visits)
}

// visit returns the time until the shard's next.
func visit(ctx context.Context, s *shard.Shard, reads depth) (next time.Duration, err error) {
	found, err := s.Describe(ctx)
	switch {
	case err != nil:
		return 0, err
	case !found.Present && s.Replica == nil:
		_, err = s.Read(ctx, shard.NoWait) // which upgrades it, or finds it gone
		return 0, err
	case s.Replica != nil && !checkLedger(ctx, s, found, reads):
		return shard.NoVisit, nil // The slow pass comes back, and a rebuild asks for a visit.
	}

	if found, err = expireAndRetire(ctx, s, found); err != nil {
		return 0, err
	}
	if s.Index == 0 && len(s.Sale.Shards) > 1 && found.HasRules {
		err = shards.Spread(ctx, s.Sale) // in case a change died halfway
	}
	return nextVisit(found), err
}

// checkLedger starts the replica if it has work, and reports whether the shard takes calls.
func checkLedger(ctx context.Context, s *shard.Shard, found shard.Description, reads depth) bool {
	takesCalls := found.Present && found.Log.Status == string(replica.Open)
	agrees := found.Lag < orphanAge && s.Replica.Trouble() == nil
	if takesCalls && agrees && reads == withLedger {
		seen, err := s.Replica.ReadCursor(ctx)
		// In a busy shard the cursor has often moved on, which the replica then finds harmless.
		agrees = err == nil && seen.Epoch == found.Log.Epoch && !seen.Deleted && seen.Position == found.Log.Mark
	}
	if !takesCalls || !agrees {
		s.Replica.Check()
	}
	return takesCalls
}

// expireAndRetire expires holds and retires orders in turns, until neither has more. It returns the shard as it is then.
func expireAndRetire(ctx context.Context, s *shard.Shard, found shard.Description) (_ shard.Description, err error) {
	const sweepSteps = 16
	for more := found.HasRules; more && err == nil; {
		at, waits := retireAt(found)
		sweeps := found.Head.NextDeadlineMS > 0 && found.Head.NextDeadlineMS <= found.NowMS
		retires := waits && at <= found.NowMS
		var moreHolds, moreOrders bool
		if sweeps {
			moreHolds, err = s.Sweep(ctx, sweepSteps)
		}
		if retires && err == nil {
			moreOrders, err = s.Retire(ctx, found)
		}
		if (sweeps || retires) && err == nil {
			found, err = s.Describe(ctx)
		}
		more = moreHolds || moreOrders
	}
	return found, err
}

// retireAt returns when the next entry is old enough, if one waits. If its time is not known, that is now.
func retireAt(found shard.Description) (atMS int64, waits bool) {
	waits = found.Rules.RetainMS > 0 && found.Archive.Retired < found.Log.Mark.Seq
	if found.Archive.NextMS == 0 {
		return found.NowMS, waits
	}
	return found.Archive.NextMS + found.Rules.RetainMS, waits
}

func nextVisit(found shard.Description) time.Duration {
	var times []int64
	if found.Head.NextDeadlineMS > 0 {
		times = append(times, found.Head.NextDeadlineMS)
	}
	if at, waits := retireAt(found); waits {
		times = append(times, max(at, found.NowMS+retryDelay.Milliseconds()))
	}
	if found.Log.Mark.Seq < found.Head.Seq && found.Log.Status != "" {
		times = append(times, found.NowMS+retryDelay.Milliseconds())
	}
	if len(times) == 0 {
		return shard.NoVisit
	}
	return max(time.Duration(slices.Min(times)-found.NowMS)*time.Millisecond, 0)
}
