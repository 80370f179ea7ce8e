package ledger

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

func (s *store) Commit(ctx context.Context, commits []journal.Commit) ([]journal.Committed, error) {
	// Every process locks cursors in this order, so none deadlocks with another.
	pending := make([]int, len(commits))
	for i := range pending {
		pending[i] = i
	}
	slices.SortFunc(pending, func(a, b int) int { return compareShards(commits[a].Shard, commits[b].Shard) })

	results := make([]journal.Committed, len(commits))
	builder := builders.Get().(*batchBuilder)
	defer builders.Put(builder)
	for len(pending) > 0 {
		batch, err := builder.build(commits, pending)
		if err != nil {
			return nil, err
		}
		moved, err := s.commitBatch(ctx, batch)
		if err != nil {
			return nil, withContext(ctx, err)
		}
		if pending, err = s.answer(ctx, batch, moved, pending, results); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func compareShards(a, b journal.Shard) int {
	return cmp.Or(cmp.Compare(a.Sale, b.Sale), cmp.Compare(a.Index, b.Index))
}

// commitBatch passes over connections that have died in the pool. A repeat does
// no harm, since a commit that has happened no longer fits its cursor.
func (s *store) commitBatch(ctx context.Context, batch *backend.Batch) (backend.Cursors, error) {
	for attempt := 0; ; attempt++ {
		conn, err := s.writers.Conn(ctx)
		if err != nil {
			return nil, err
		}
		moved, err := s.db.Commit(ctx, conn, batch)
		_ = conn.Close()
		if !errors.Is(err, driver.ErrBadConn) || attempt == s.writers.Stats().MaxOpenConnections {
			return moved, err
		}
	}
}

// answer fills in the results of a batch's commits. It returns those that were
// passed over although their cursors fit, as when a lease was renewed meanwhile.
func (s *store) answer(ctx context.Context, batch *backend.Batch, moved backend.Cursors, which []int, results []journal.Committed) ([]int, error) {
	var unmoved []journal.Shard
	for _, move := range batch.Moves {
		if !moved[move.Shard].Exists {
			unmoved = append(unmoved, move.Shard)
		}
	}
	current, err := s.selectCursors(ctx, unmoved)
	if err != nil {
		return nil, err
	}
	var again []int
	for n, move := range batch.Moves {
		switch cursor := current[move.Shard]; {
		case moved[move.Shard].Exists:
			results[which[n]] = journal.Committed{Done: true, Cursor: moved[move.Shard].Cursor}
		case !move.Fits(cursor.Cursor):
			results[which[n]].Cursor = cursor.Cursor
		case !move.HasRoom(cursor):
			return nil, fmt.Errorf("shard %d of sale %d has no order numbers left", move.Shard.Index, move.Shard.Sale)
		default:
			again = append(again, which[n])
		}
	}
	return again, nil
}
