package ledger

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// How much one of Prune's transactions removes.
const (
	entriesAtOnce = 200
	ordersAtOnce  = 1000
	keysAtOnce    = 2000
)

// remove runs statements in one transaction, unless this is a dry run.
func (p *pruner) remove(ctx context.Context, statements ...backend.Statement) error {
	if p.options.DryRun {
		return nil
	}
	start := time.Now()
	err := p.write(ctx, func(tx *sql.Tx) error {
		for _, statement := range statements {
			if err := p.exec(ctx, tx, statement.SQL, statement.Args...); err != nil {
				return err
			}
		}
		return nil
	})
	if p.db.OneWriter {
		// Other processes poll for the lock, and would seldom find it free.
		select {
		case <-ctx.Done():
		case <-time.After(time.Since(start)):
		}
	}
	return err
}

// first returns the lowest value of a column that a query of it gives, or none.
func (p *pruner) first(ctx context.Context, query backend.Statement, none int64) (int64, error) {
	err := p.read(ctx, func(tx *sql.Tx) error { return p.one(ctx, tx, query, nil, &none) })
	return none, err
}

func (p *pruner) removeEntries(ctx context.Context, shard journal.Shard, last int64) error {
	if last == 0 {
		return nil
	}
	first, err := p.first(ctx, statement("SELECT seq FROM stockade_entries"+ofShard+" ORDER BY seq LIMIT 1", shard.Sale, shard.Index), last+1)
	for ; err == nil && first <= last; first += entriesAtOnce {
		end := min(first+entriesAtOnce, last+1)
		err = p.remove(ctx, statement("DELETE FROM stockade_entries"+ofShard+" AND seq >= ? AND seq < ?", shard.Sale, shard.Index, first, end))
		if err == nil {
			p.report(&p.total.Entries, end-first)
		}
	}
	return err
}

// firstOrder returns the lowest order_no in a table from a number on, or the number after the shard's last.
func (p *pruner) firstOrder(ctx context.Context, table string, cursor backend.Cursor, from int64) (int64, error) {
	end := cursor.OrderBase + cursor.Orders + 1
	return p.first(ctx, statement("SELECT order_no FROM "+table+" WHERE order_no >= ? AND order_no < ? ORDER BY order_no LIMIT 1", from, end), end)
}

func deleteOrders(table string, first int64) backend.Statement {
	return statement("DELETE FROM "+table+" WHERE order_no >= ? AND order_no < ?", first, min(first+ordersAtOnce, nextOrderBase(first)))
}

func nextOrderBase(orderNo int64) int64 {
	return (orderNo/backend.OrdersPerShard + 1) * backend.OrdersPerShard
}

// removeHistory removes the rows in which the first release noted entries up to last.
func (p *pruner) removeHistory(ctx context.Context, cursor backend.Cursor, last int64) error {
	const table = "stockade_order_history"
	if last == 0 || p.options.DryRun {
		return nil
	}
	for from := cursor.OrderBase; ; {
		first, err := p.firstOrder(ctx, table, cursor, from)
		if err != nil || !cursor.Owns(first) {
			return err
		}
		some := deleteOrders(table, first)
		if err := p.remove(ctx, statement(some.SQL+" AND seq <= ?", append(some.Args, last)...)); err != nil {
			return err
		}
		from = first + ordersAtOnce
	}
}

func (p *pruner) removeShard(ctx context.Context, shard journal.Shard) error {
	cursor, err := p.selectCursor(ctx, p.readers, shard, "")
	if err != nil {
		return err
	}
	if err := errors.Join(p.removeEntries(ctx, shard, cursor.Seq), p.removeOrders(ctx, cursor)); err != nil || p.options.DryRun {
		return err
	}
	return errors.Join(
		removeByKey(ctx, p, shard, "stockade_items", "sku", ""),
		removeByKey(ctx, p, shard, "stockade_balances", "buyer", ""),
		removeByKey(ctx, p, shard, "stockade_fields", "name", ""),
		removeByKey(ctx, p, shard, "stockade_records", "name", []byte{}),
		removeByKey(ctx, p, shard, "stockade_digests", "seq", int64(0)))
}

func (p *pruner) removeOrders(ctx context.Context, cursor backend.Cursor) error {
	first, err := p.firstOrder(ctx, "stockade_orders", cursor, cursor.OrderBase)
	for ; err == nil && cursor.Owns(first); first += ordersAtOnce {
		var statements []backend.Statement
		for _, table := range []string{"stockade_order_lines", "stockade_order_amounts", "stockade_order_uses", "stockade_order_history", "stockade_orders"} {
			statements = append(statements, deleteOrders(table, first))
		}
		if err = p.remove(ctx, statements...); err == nil {
			p.report(&p.total.Orders, min(ordersAtOnce, cursor.OrderBase+cursor.Orders+1-first))
		}
	}
	return err
}

// removeByKey removes a shard's rows in the order of the column that comes next in the table's key.
func removeByKey[Key any](ctx context.Context, p *pruner, shard journal.Shard, table, column string, from Key) error {
	remaining := " FROM " + table + ofShard + " AND " + column + " >= ?"
	for {
		var to Key
		boundary := statement("SELECT "+column+remaining+" ORDER BY "+column+" LIMIT 1 OFFSET ?", shard.Sale, shard.Index, from, keysAtOnce)
		err := p.read(ctx, func(tx *sql.Tx) error { return p.one(ctx, tx, boundary, sql.ErrNoRows, &to) })
		if errors.Is(err, sql.ErrNoRows) {
			err = p.remove(ctx, statement("DELETE"+remaining, shard.Sale, shard.Index, from))
			return err
		}
		if err != nil {
			return err
		}
		if err := p.remove(ctx, statement("DELETE"+remaining+" AND "+column+" <= ?", shard.Sale, shard.Index, from, to)); err != nil {
			return err
		}
		from = to
	}
}
