package ledger

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// PruneOptions says what Prune removes.
type PruneOptions struct {
	// OlderThan is the age from which entries and deleted sales go. It must be positive.
	OlderThan time.Duration
	// DryRun counts what would go, and removes nothing.
	DryRun bool
	// Progress, if not nil, gets the totals so far whenever they rise.
	Progress func(Pruned)
}

// Pruned is what Prune removed.
type Pruned struct {
	// Entries are log entries, of all sales.
	Entries int64 `json:"entries"`
	// Sales are deleted sales, and Orders their orders.
	Sales  int64 `json:"sales"`
	Orders int64 `json:"orders"`
}

// Prune removes old log entries, and the rows of sales that were deleted long
// enough ago. The event feed and orders' histories lose those entries. It keeps
// what a rebuild or any known hook still needs, and each shard's last entry.
//
// It works in small transactions beside running sales. After an error it returns
// what it had removed by then, and the next call goes on from there.
func (l *Ledger) Prune(ctx context.Context, options PruneOptions) (Pruned, error) {
	if l.isAbsent() {
		return Pruned{}, errAbsent
	}
	if options.OlderThan <= 0 {
		return Pruned{}, engine.Invalidf("OlderThan is %v, but must be positive", options.OlderThan)
	}
	p := &pruner{store: l.store, options: options, cutOffMS: time.Now().Add(-options.OlderThan).UnixMilli()}
	err := p.run(ctx)
	return p.total, publicError(ctx, "prune the ledger", err)
}

type pruner struct {
	*store
	options  PruneOptions
	cutOffMS int64
	total    Pruned
}

type agedSale struct {
	journal.Sale
	created, deleted instant
}

func (p *pruner) run(ctx context.Context) error {
	var row agedSale
	query := statement("SELECT " + saleColumns + ", created_at, deleted_at FROM stockade_sales ORDER BY sale_id")
	sales, err := readPage(ctx, p.store, query, &row, append(saleTargets(&row.Sale), &row.created, &row.deleted)...)
	if err != nil {
		return err
	}
	for _, sale := range sales {
		if err := p.pruneSale(ctx, sale); err != nil {
			return err
		}
	}
	return p.removeRuns(ctx)
}

func (p *pruner) pruneSale(ctx context.Context, sale agedSale) error {
	if p.isOld(sale.deleted.millis) {
		if removed, err := p.removeSale(ctx, sale.Sale); removed || err != nil {
			return err
		}
	}
	for index := range sale.Shards {
		if err := p.pruneShard(ctx, sale, journal.Shard{Sale: sale.ID, Index: index}); err != nil {
			return err
		}
	}
	return nil
}

// isOld is false of 0, which stands for no time.
func (p *pruner) isOld(millis int64) bool { return millis != 0 && millis < p.cutOffMS }

func (p *pruner) report(counter *int64, removed int64) {
	if *counter += removed; removed > 0 && p.options.Progress != nil {
		p.options.Progress(p.total)
	}
}

func (p *pruner) pruneShard(ctx context.Context, sale agedSale, shard journal.Shard) error {
	cursor, err := p.selectCursor(ctx, p.readers, shard, "")
	if err != nil {
		return err
	}
	unneeded := cursor.Seq - 1
	if sale.Durability == "committed" && !cursor.Deleted {
		unneeded = min(unneeded, cursor.Retired.Seq)
	}
	last, err := p.lastOldEntry(ctx, sale, cursor, unneeded)
	if err != nil {
		return err
	}
	if last > cursor.Pruned {
		if last, err = p.movePruned(ctx, shard, last); err != nil {
			return err
		}
	}
	// This also finishes what an interrupted call left.
	if err := p.removeEntries(ctx, shard, max(last, cursor.Pruned)); err != nil {
		return err
	}
	return p.removeHistory(ctx, cursor, max(last, cursor.Pruned))
}

// lastOldEntry returns the end of the run of old entries that starts after the pruned ones, but at most limit.
func (p *pruner) lastOldEntry(ctx context.Context, sale agedSale, cursor backend.Cursor, limit int64) (int64, error) {
	last, shard := cursor.Pruned, cursor.Shard
	if limit <= last {
		return last, nil
	}
	// The first release's entries have no time, but are older than the upgrade and than any later entry.
	var upgradedMS int64
	upgrade := statement("SELECT upgraded_ms FROM stockade_cursors"+ofShard, shard.Sale, shard.Index)
	if err := p.one(ctx, p.readers, upgrade, journal.ErrNoSale, &upgradedMS); err != nil {
		return 0, err
	}
	untimedAreOld := cursor.Format != 1 && p.isOld(max(sale.created.millis, upgradedMS))

	for after := last; after < cursor.Seq && last < limit; after += backend.MaxListed {
		var row journal.Entry
		query := entriesQuery("seq, time_ms", shard, statement("seq > ? AND seq <= ? AND part = 0", after, after+backend.MaxListed), " ORDER BY seq")
		page, err := readPage(ctx, p.store, query, &row, &row.Seq, &row.TimeMS)
		if err != nil {
			return 0, err
		}
		for _, entry := range page {
			switch {
			case p.isOld(entry.TimeMS), entry.TimeMS == 0 && untimedAreOld:
				last = min(entry.Seq, limit)
			case entry.TimeMS != 0:
				return last, nil
			}
		}
	}
	return last, nil
}

// whileHooksStay runs work with the cursors of a sale's hooks. Unless this is a
// dry run, no other hook becomes known before the transaction ends.
func (p *pruner) whileHooksStay(ctx context.Context, sale int64, work func(*sql.Tx, []journal.HookCursor) error) error {
	transaction := p.write
	if p.options.DryRun {
		transaction = p.read
	}
	return transaction(ctx, func(tx *sql.Tx) error {
		if !p.options.DryRun {
			if _, err := p.lockLedger(ctx, tx); err != nil {
				return err
			}
		}
		hooks, err := p.selectHookCursors(ctx, tx, "c.sale_id = ?", sale)
		if err != nil {
			return err
		}
		return work(tx, hooks)
	})
}

// movePruned marks the entries up to last as pruned, or as many as every hook has passed. It returns how far it got.
func (p *pruner) movePruned(ctx context.Context, shard journal.Shard, last int64) (int64, error) {
	err := p.whileHooksStay(ctx, shard.Sale, func(tx *sql.Tx, hooks []journal.HookCursor) error {
		for _, hook := range hooks {
			if hook.Shard == shard {
				last = min(last, hook.Seq)
			}
		}
		if p.options.DryRun {
			return nil
		}
		if err := p.notePruned(ctx, tx, shard, last); err != nil {
			return err
		}
		return p.exec(ctx, tx, "UPDATE stockade_cursors SET pruned_seq = ?"+ofShard+" AND pruned_seq < ?", last, shard.Sale, shard.Index, last)
	})
	return last, err
}

// removeSale removes a deleted sale but for its cursors, unless a hook still needs it.
func (p *pruner) removeSale(ctx context.Context, sale journal.Sale) (removed bool, err error) {
	var needed bool
	err = p.whileHooksStay(ctx, sale.ID, func(tx *sql.Tx, hooks []journal.HookCursor) error {
		needed = slices.ContainsFunc(hooks, func(hook journal.HookCursor) bool { return hook.Seq < hook.Head })
		if needed || p.options.DryRun {
			return nil
		}
		for index := range sale.Shards {
			if err := p.notePruned(ctx, tx, journal.Shard{Sale: sale.ID, Index: index}, math.MaxInt64); err != nil {
				return err
			}
		}
		return p.exec(ctx, tx, "UPDATE stockade_cursors SET pruned_seq = seq WHERE sale_id = ?", sale.ID)
	})
	if err != nil || needed {
		return false, err
	}
	for index := range sale.Shards {
		if err := p.removeShard(ctx, journal.Shard{Sale: sale.ID, Index: index}); err != nil {
			return false, err
		}
	}
	// The sale's own row goes last, as it leads the next call to the others.
	err = p.remove(ctx,
		statement("DELETE FROM stockade_hook_skips WHERE sale_id = ?", sale.ID),
		statement("DELETE FROM stockade_hook_cursors WHERE hook IN (SELECT hook FROM stockade_hooks) AND sale_id = ?", sale.ID),
		statement("UPDATE stockade_cursors SET orders = 0 WHERE sale_id = ?", sale.ID),
		statement("DELETE FROM stockade_sales WHERE sale_id = ?", sale.ID))
	if err != nil {
		return false, err
	}
	p.report(&p.total.Sales, 1)
	return true, nil
}
