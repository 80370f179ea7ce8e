package backend

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// Each scans every row of the current result into the same targets, and then calls visit.
func Each(rows *sql.Rows, targets []any, visit func()) error {
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// ExpectChange returns journal.ErrMoved if a statement changed no row.
func ExpectChange(result sql.Result) error {
	changed, err := result.RowsAffected()
	if err == nil && changed == 0 {
		return journal.ErrMoved
	}
	return err
}

// ScanNumbers reads the result of Dialect.Locate into a slice as long as its orders.
func ScanNumbers(rows *sql.Rows, numbers []int64) error {
	var index, number int64
	return Each(rows, []any{&index, &number}, func() { numbers[index] = number })
}

// Querier is a pool, a connection or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Query runs a query that has the driver's placeholders, and passes its rows to read.
func Query(ctx context.Context, q Querier, query Statement, read func(*sql.Rows) error) error {
	rows, err := q.QueryContext(ctx, query.SQL, query.Args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return cmp.Or(read(rows), rows.Err())
}
