package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// Commit takes two round trips, unless it is large: one locks and finds, and the other writes and commits.
func (d dialect) Commit(ctx context.Context, conn *sql.Conn, batch *backend.Batch) (moved backend.Cursors, err error) {
	defer func() {
		if err != nil {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // closing it rolls back
		}
	}()
	locked, numbers, err := d.lock(ctx, conn, batch)
	if err != nil {
		return nil, err
	}
	writes, moved, err := batch.Resolve(locked, numbers)
	if err != nil {
		return nil, err
	}
	var statements []backend.Statement
	for _, write := range writes {
		if write.Table.Action == backend.Delete {
			statements = appendDeletes(statements, write)
		} else {
			statements = d.appendInserts(statements, write)
		}
	}
	return moved, send(ctx, conn, append(statements, backend.Statement{SQL: "COMMIT" + allowIdle}))
}

// lock begins the transaction, and returns what Batch.Resolve takes.
func (d dialect) lock(ctx context.Context, conn *sql.Conn, batch *backend.Batch) (backend.Cursors, []int64, error) {
	query := beginWrite + "; SELECT " + backend.CursorColumns(nowMillis) + " FROM stockade_cursors c FORCE INDEX (PRIMARY) WHERE " +
		backend.Repeat("sale_id = ? AND shard = ?", len(batch.Moves), " OR ") + " ORDER BY sale_id, shard FOR UPDATE"
	var args []any
	for _, move := range batch.Moves {
		args = append(args, move.Shard.Sale, move.Shard.Index)
	}
	// This many of the longest keys fit a packet of 16 MB, however they are escaped.
	const keysAtOnce = 4000
	locate := func(from int) backend.Statement {
		return d.Locate(batch.Changed[from:min(from+keysAtOnce, len(batch.Changed))])
	}
	if len(batch.Changed) > 0 {
		first := locate(0)
		query, args = query+";"+first.SQL, append(args, first.Args...)
	}

	locked, numbers := backend.Cursors{}, make([]int64, len(batch.Changed))
	err := backend.Query(ctx, conn, backend.Statement{SQL: query, Args: args}, func(rows *sql.Rows) error {
		if err := locked.Scan(rows); err != nil || !rows.NextResultSet() {
			return err
		}
		return backend.ScanNumbers(rows, numbers)
	})
	for from := keysAtOnce; from < len(numbers) && err == nil; from += keysAtOnce {
		err = backend.Query(ctx, conn, locate(from), func(rows *sql.Rows) error { return backend.ScanNumbers(rows, numbers[from:]) })
	}
	return locked, numbers, err
}

// packetBytes is where a packet is cut. One row may pass it, and then goes alone:
// if escaping takes it past max_allowed_packet, the driver sends it unescaped.
const packetBytes = 400 << 10

// send puts as many statements in each round trip as fit a packet.
func send(ctx context.Context, conn *sql.Conn, statements []backend.Statement) error {
	for len(statements) > 0 {
		var (
			queries []string
			args    []any
		)
		count := fitting(len(statements), func(i int) int {
			if strings.HasPrefix(statements[i].SQL, keepPrepared) {
				return packetBytes // it goes alone
			}
			return len(statements[i].SQL) + size(statements[i].Args)
		})
		for _, statement := range statements[:count] {
			queries, args = append(queries, statement.SQL), append(args, statement.Args...)
		}
		if _, err := conn.ExecContext(ctx, strings.Join(queries, ";"), args...); err != nil {
			return err
		}
		statements = statements[count:]
	}
	return nil
}

// Parsing takes a third of a long INSERT's time, so most rows go in prepared statements of a few sizes.
const (
	preparedRows    = 256
	maxPreparedRows = 2 * preparedRows
)

// An Update is an INSERT that always meets its row, since that is MySQL's quickest way to
// change many rows. These fill the columns that an INSERT must name. The cursors and orders
// were found before. An item whose row was removed by hand comes back delisted, with no stock.
var fillers = map[string]struct{ columns, values string }{
	"stockade_cursors": {",order_base", ",0"},
	"stockade_orders":  {",sale_id,buyer,order_id,created_at,first_seq", ",0,'','',20000101,0"},
	"stockade_items":   {",stock,listed", ",0,FALSE"},
}

func (d dialect) appendInserts(statements []backend.Statement, write backend.Write) []backend.Statement {
	table, width := write.Table, write.Table.Width()
	columns, row := backend.Join(table.AllColumns(), "#", ","), backend.Repeat("?", width, ",")
	if table.Action == backend.Update {
		columns, row = columns+fillers[table.Name].columns, row+fillers[table.Name].values
	}
	for args := write.Args; len(args) > 0; {
		count := fitting(len(args)/width, func(row int) int { return size(args[row*width:][:width]) })
		insert := "INSERT INTO " + table.Name + " (" + columns + ") VALUES "
		if count >= preparedRows {
			count, insert = min(count-count%preparedRows, maxPreparedRows), keepPrepared+insert
		}
		insert += backend.Repeat("("+row+")", count, ",") + d.OnConflict(table)
		statements = append(statements, backend.Statement{SQL: insert, Args: args[:count*width]})
		args = args[count*width:]
	}
	return statements
}

func appendDeletes(statements []backend.Statement, write backend.Write) []backend.Statement {
	for key := range slices.Chunk(write.Args, write.Table.Width()) {
		statements = append(statements, backend.Statement{SQL: "DELETE FROM " + write.Table.Name + write.Table.WhereKey(), Args: key})
	}
	return statements
}

// fitting returns how many of the first things fit a packet, but at least one.
func fitting(things int, size func(int) int) int {
	count, bytes := 1, size(0)
	for ; count < things; count++ {
		if bytes += size(count); bytes > packetBytes {
			break
		}
	}
	return count
}

func size(args []any) (bytes int) {
	const numberBytes = 12
	for _, arg := range args {
		text, _ := arg.(string)
		binary, _ := arg.([]byte)
		bytes += numberBytes + len(text) + len(binary)
	}
	return bytes
}
