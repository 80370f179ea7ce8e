package ledger

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"slices"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

var feedTable = &backend.Table{
	Name: "stockade_feed", Columns: columns{integer("run_no"), integer("token"), integer("after_seq"), integer("last_seq")},
}

func (s *store) Heads(ctx context.Context) (map[int64]int64, error) {
	var sale, seq int64
	heads := map[int64]int64{}
	query := statement("SELECT sale_id, seq FROM stockade_cursors WHERE deleted = FALSE")
	return heads, s.each(ctx, s.readers, query, []any{&sale, &seq}, func() { heads[sale] += seq })
}

// unnumbered returns, oldest sale first, the runs that are yet to be made for the cursors that meet a condition.
func (s *store) unnumbered(ctx context.Context, q querier, which backend.Statement) (runs []journal.Run, err error) {
	const numbered = "COALESCE((SELECT MAX(last_seq) FROM stockade_feed f WHERE f.sale_id = c.sale_id AND f.shard = c.shard), 0)"
	var run journal.Run
	query := statement("SELECT sale_id, shard, "+numbered+", seq FROM stockade_cursors c WHERE "+which.SQL+
		" AND seq > pruned_seq AND seq > "+numbered+" ORDER BY order_base", which.Args...)
	err = s.each(ctx, q, query, []any{&run.Sale.ID, &run.Shard, &run.After, &run.Last}, func() { runs = append(runs, run) })
	return runs, err
}

func (s *store) NumberRuns(ctx context.Context) (found bool, err error) {
	everyCursor := statement("TRUE")
	if runs, err := s.unnumbered(ctx, s.readers, everyCursor); err != nil || len(runs) == 0 {
		return false, err
	}
	return true, s.write(ctx, func(tx *sql.Tx) error {
		if _, err := s.lockLedger(ctx, tx); err != nil {
			return err
		}
		return s.numberRuns(ctx, tx, everyCursor)
	})
}

// numberRuns needs lockLedger, which commits do not take.
func (s *store) numberRuns(ctx context.Context, tx *sql.Tx, which backend.Statement) error {
	const rowsAtOnce = 100
	runs, err := s.unnumbered(ctx, tx, which)
	if err != nil {
		return err
	}
	number, err := s.highest(ctx, tx, "run_no", "stockade_feed")
	if err != nil {
		return err
	}
	for some := range slices.Chunk(runs, rowsAtOnce) {
		var values []any
		for _, run := range some {
			number++
			values = append(values, run.Sale.ID, run.Shard, number, int64(rand.Uint32()), run.After, run.Last)
		}
		if err := s.exec(ctx, tx, s.insert(feedTable, len(some)), values...); err != nil {
			return err
		}
	}
	return nil
}

// highest is 0 for an empty table.
func (s *store) highest(ctx context.Context, q querier, column, table string) (value int64, err error) {
	err = s.one(ctx, q, statement("SELECT COALESCE(MAX("+column+"), 0) FROM "+table), sql.ErrNoRows, &value)
	return value, err
}

func (s *store) Runs(ctx context.Context, from journal.FeedPlace, limit int) (runs []journal.Run, prunes int64, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		var token, missed int64
		check := statement(`SELECT COALESCE((SELECT token FROM stockade_feed WHERE run_no = ?), -1),
(SELECT COALESCE(MAX(prune_no), 0) FROM stockade_feed_prunes),
(SELECT COUNT(*) FROM stockade_feed_prunes WHERE prune_no > ? AND (run_no > ? OR run_no = ? AND seq > ?))`,
			from.Run, from.Prunes, from.Run, from.Run, from.Seq)
		if err := s.one(ctx, tx, check, sql.ErrNoRows, &token, &prunes, &missed); err != nil {
			return err
		}
		if isOtherRun := from.Run > 0 && token != from.Token; isOtherRun || missed > 0 {
			return journal.ErrMoved
		}

		var run journal.Run
		var pruned int64
		// CROSS JOIN makes SQLite start from the runs.
		query := statement(`SELECT s.sale_id, s.name, s.key_prefix, s.durability, s.shards, f.run_no, f.token, f.shard, f.after_seq, f.last_seq, c.pruned_seq
FROM stockade_feed f CROSS JOIN stockade_cursors c CROSS JOIN stockade_sales s
WHERE f.run_no >= ? AND c.sale_id = f.sale_id AND c.shard = f.shard AND s.sale_id = f.sale_id AND f.last_seq > c.pruned_seq
ORDER BY f.run_no LIMIT ?`, from.Run, limit)
		targets := append(saleTargets(&run.Sale), &run.Number, &run.Token, &run.Shard, &run.After, &run.Last, &pruned)
		return s.each(ctx, tx, query, targets, func() {
			run.After = max(run.After, pruned)
			runs = append(runs, run)
		})
	})
	return runs, prunes, err
}

// notePruned records where in the feed a shard's entries up to last end, so that a reader who has not
// got that far is told of its loss. Call it under lockLedger, and before the cursor's pruned_seq moves.
func (s *store) notePruned(ctx context.Context, tx *sql.Tx, shard journal.Shard, last int64) error {
	cursor, err := s.selectCursor(ctx, tx, shard, "")
	if last = min(last, cursor.Seq); err != nil || last <= cursor.Pruned {
		return err
	}
	if err := s.numberRuns(ctx, tx, statement("sale_id = ? AND shard = ?", shard.Sale, shard.Index)); err != nil {
		return err
	}
	var run int64
	query := statement("SELECT run_no FROM stockade_feed"+ofShard+" AND last_seq >= ? ORDER BY last_seq LIMIT 1", shard.Sale, shard.Index, last)
	if err := s.one(ctx, tx, query, sql.ErrNoRows, &run); err != nil {
		return err
	}
	prunes, err := s.highest(ctx, tx, "prune_no", "stockade_feed_prunes")
	if err != nil {
		return err
	}
	// Whoever missed one of these has missed the new one too.
	if err := s.exec(ctx, tx, "DELETE FROM stockade_feed_prunes WHERE run_no < ? OR run_no = ? AND seq <= ?", run, run, last); err != nil {
		return err
	}
	return s.exec(ctx, tx, "INSERT INTO stockade_feed_prunes (prune_no, run_no, seq) VALUES (?, ?, ?)", prunes+1, run, last)
}

// removeRuns removes the runs that have no entries left. The last that was pruned stays, as a reader may be at its end.
func (p *pruner) removeRuns(ctx context.Context) error {
	end, err := p.highest(ctx, p.readers, "run_no", "stockade_feed_prunes")
	for from := int64(0); err == nil && !p.options.DryRun; from += keysAtOnce {
		from, err = p.first(ctx, statement("SELECT run_no FROM stockade_feed WHERE run_no >= ? ORDER BY run_no LIMIT 1", from), end)
		if err != nil || from >= end {
			break
		}
		err = p.remove(ctx, statement(`DELETE FROM stockade_feed WHERE run_no >= ? AND run_no < ? AND last_seq <=
(SELECT pruned_seq FROM stockade_cursors c WHERE c.sale_id = stockade_feed.sale_id AND c.shard = stockade_feed.shard)`, from, min(from+keysAtOnce, end)))
	}
	return err
}
