package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

func (d dialect) Commit(ctx context.Context, pooled *sql.Conn, batch *backend.Batch) (backend.Cursors, error) {
	tx, err := pooled.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	// These statements are short and wait for no lock, and the driver would start
	// a goroutine to watch each. The transaction still ends with the context.
	unwatched := context.WithoutCancel(ctx)

	locked, numbers, err := d.find(unwatched, tx, batch)
	if err != nil {
		return nil, err
	}
	writes, moved, err := batch.Resolve(locked, numbers)
	if err != nil {
		return nil, err
	}
	err = pooled.Raw(func(driverConn any) error {
		c := driverConn.(*conn)
		if !c.inTransaction {
			return sql.ErrTxDone // the context has ended
		}
		for _, write := range writes {
			if err := c.write(unwatched, write); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return moved, tx.Commit()
}

var selectCursor = keepPrepared + "SELECT " + backend.CursorColumns(nowMillis) + " FROM stockade_cursors c WHERE sale_id = ? AND shard = ?"

// find returns what Batch.Resolve takes.
func (d dialect) find(ctx context.Context, tx *sql.Tx, batch *backend.Batch) (backend.Cursors, []int64, error) {
	cursors, numbers := backend.Cursors{}, make([]int64, len(batch.Changed))
	for _, move := range batch.Moves {
		query := backend.Statement{SQL: selectCursor, Args: []any{move.Shard.Sale, move.Shard.Index}}
		if err := backend.Query(ctx, tx, query, cursors.Scan); err != nil {
			return nil, nil, err
		}
	}
	if len(numbers) == 0 {
		return cursors, nil, nil
	}
	return cursors, numbers, backend.Query(ctx, tx, d.Locate(batch.Changed), func(rows *sql.Rows) error { return backend.ScanNumbers(rows, numbers) })
}

// With OR FAIL, SQLite saves no pages for undoing the statement alone.
func (c *conn) write(ctx context.Context, write backend.Write) error {
	table, width := write.Table, write.Table.Width()
	switch {
	case len(write.Args) == 0:
		return nil
	case table.Action == backend.Delete:
		return c.execEach(ctx, "DELETE FROM "+table.Name+table.WhereKey(), write.Args, width, nil)
	case table.Action == backend.Update:
		// The key stands first among a row's values, and last in the statement.
		keyWidth := len(table.KeyColumns())
		rotated := make([]any, 0, len(write.Args))
		for row := range slices.Chunk(write.Args, width) {
			rotated = append(append(rotated, row[keyWidth:]...), row[:keyWidth]...)
		}
		return c.execEach(ctx, "UPDATE OR FAIL "+table.Name+" SET "+table.Assignments("?")+table.WhereKey(), rotated, width, table)
	}
	// Rows go in statements of only these sizes, which stay prepared.
	args := write.Args
	for _, rows := range []int{32, 4, 1} {
		whole := len(args) - len(args)%(rows*width)
		if whole == 0 {
			continue
		}
		insert := "INSERT OR FAIL " + table.Into() + table.Values(rows) + table.OnConflict()
		if err := c.execEach(ctx, insert, args[:whole], rows*width, nil); err != nil {
			return err
		}
		args = args[whole:]
	}
	return nil
}

// execEach runs a statement for each run of so many arguments. If it updates a table, each must find its row.
func (c *conn) execEach(ctx context.Context, query string, args []any, width int, updated *backend.Table) error {
	named := make([]driver.NamedValue, width)
	for run := range slices.Chunk(args, width) {
		for i, arg := range run {
			named[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
		}
		result, err := c.exec(ctx, query, named)
		if err != nil {
			return err
		}
		if updated != nil && backend.ExpectChange(result) != nil {
			return fmt.Errorf("a row that has changed is missing from %s: %v", updated.Name, run[width-len(updated.KeyColumns()):])
		}
	}
	return nil
}
