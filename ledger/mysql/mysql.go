// Package mysql keeps a ledger in MySQL 8.0.17 or MariaDB 10.6, or later.
package mysql

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

//go:embed migrations
var migrations embed.FS

// Open connects to a database, and creates or updates the ledger's tables. The
// dsn is a URL such as mysql://user:password@host:3306/shop?tls=true, or a DSN of
// go-sql-driver/mysql, whose options both take. An error matches
// stockade.ErrInvalid or stockade.ErrUnavailable.
func Open(ctx context.Context, dsn string, config ledger.Config) (*ledger.Ledger, error) {
	connections, err := newConnector(dsn)
	if err != nil {
		return nil, err
	}
	return ledger.New(ctx, backend.Database{
		Dialect:    dialect{},
		Writers:    connections,
		Readers:    connections,
		Goose:      goose.DialectMySQL,
		Migrations: migrations,
		NowMillis:  "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
		ForUpdate:  " FOR UPDATE",
	}, config)
}

type dialect struct{ backend.Plain }

func (dialect) In(column string, numbers []int64) backend.Statement {
	return backend.Statement{SQL: column + " IN (" + strings.Trim(backend.NumbersJSON(numbers), "[]") + ")"}
}

const nameType = "VARCHAR(255) CHARSET utf8mb4 /*M! COLLATE utf8mb4_nopad_bin */ /*!80017 COLLATE utf8mb4_0900_bin */"

func (dialect) Locate(sale int64, keys []journal.OrderKey) backend.Statement {
	return backend.Statement{
		SQL: `SELECT k.n - 1, o.order_no FROM JSON_TABLE(?, '$[*]' COLUMNS (
				n FOR ORDINALITY, buyer ` + nameType + ` PATH '$[0]', order_id ` + nameType + ` PATH '$[1]')) k
			STRAIGHT_JOIN stockade_orders o FORCE INDEX (stockade_orders_key)
			ON o.sale_id = ? AND o.buyer = k.buyer AND o.order_id = k.order_id`,
		Args: []any{backend.KeysJSON(keys), sale},
	}
}

// packetBytes is where a packet is cut. One row may pass it, and then goes alone:
// if escaping takes it past max_allowed_packet, the driver sends it unescaped.
const packetBytes = 400 << 10

// Write sends as many statements in each round trip as fit a packet.
func (dialect) Write(ctx context.Context, tx *sql.Tx, batch *backend.Batch) error {
	var statements []backend.Statement
	for _, rows := range batch.Inserts {
		statements = appendInserts(statements, rows)
	}
	statements = append(statements, batch.Updates...)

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
		if _, err := tx.ExecContext(ctx, strings.Join(queries, ";"), args...); err != nil {
			return err
		}
		statements = statements[count:]
	}
	return nil
}

// Parsing takes a third of a long INSERT's time, so most rows go in prepared statements of a few sizes.
const (
	preparedRows    = 128
	maxPreparedRows = 4 * preparedRows
)

func appendInserts(statements []backend.Statement, rows *backend.Rows) []backend.Statement {
	table, width := rows.Table, len(rows.Columns)
	var onDuplicate string
	if table.Key > 0 {
		onDuplicate = " ON DUPLICATE KEY UPDATE " + backend.Join(table.Columns[table.Key:], "# = VALUES(#)")
	}
	for args := rows.Args(); len(args) > 0; {
		count := fitting(len(args)/width, func(row int) int { return size(args[row*width:][:width]) })
		insert := "INSERT "
		if count >= preparedRows {
			count, insert = min(count-count%preparedRows, maxPreparedRows), keepPrepared+insert
		}
		statements = append(statements, backend.Statement{SQL: insert + table.Into() + table.Values(count) + onDuplicate, Args: args[:count*width]})
		args = args[count*width:]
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
		bytes += numberBytes + len(text)
	}
	return bytes
}

// Lock names are the whole server's, and at most 64 characters long.
const migrationLock = "LEFT(CONCAT('stockade.', DATABASE()), 64)"

func (dialect) Exclusively(ctx context.Context, _, readers *sql.DB, migrate func() error) error {
	// The transaction only pins a session, and has the server end it if this process goes silent.
	tx, err := readers.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var locked bool
	if err := tx.QueryRowContext(ctx, "SELECT GET_LOCK("+migrationLock+", 3600)").Scan(&locked); err != nil {
		return err
	}
	if !locked {
		return errors.New("another process has been changing its tables for an hour")
	}
	// If this fails the session has ended, and the lock with it.
	defer func() { _, _ = tx.ExecContext(ctx, "DO RELEASE_LOCK("+migrationLock+")") }()
	return migrate()
}
