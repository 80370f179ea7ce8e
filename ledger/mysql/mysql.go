// Package mysql keeps a ledger in MySQL 8.0.17 or MariaDB 10.6, or later.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// Open connects to a database, and creates or updates the ledger's tables. The
// dsn is a URL such as mysql://user:password@host:3306/shop?tls=true, or a DSN of
// go-sql-driver/mysql, whose options both take. An error matches
// stockade.ErrInvalid or stockade.ErrUnavailable.
func Open(ctx context.Context, dsn string, config ledger.Config) (*ledger.Ledger, error) {
	options, err := parse(dsn)
	if err != nil {
		return nil, err
	}
	return OpenConfig(ctx, options, config)
}

// OpenConfig is Open with the driver's options, such as a DialFunc, a TLS configuration,
// or BeforeConnect for short-lived passwords. It takes no finished connector or pool, since
// it must set InterpolateParams and MultiStatements, which it does on a copy.
func OpenConfig(ctx context.Context, options *mysql.Config, config ledger.Config) (*ledger.Ledger, error) {
	if options == nil {
		return nil, engine.Invalidf("the MySQL driver's options are nil")
	}
	connections, err := newConnector(options.Clone())
	if err != nil {
		return nil, err
	}
	return ledger.New(ctx, backend.Database{
		Dialect:  dialect{},
		Writers:  connections,
		Readers:  connections,
		Hooks:    connections,
		Address:  connections.address,
		Instance: instance,

		CountTables: "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?",
		Goose:       goose.DialectMySQL,
		Migrations:  migrations,

		NowMillis: nowMillis,
		ForUpdate: " FOR UPDATE",
		OrdersInState: `SELECT order_no FROM stockade_orders FORCE INDEX (stockade_orders_state)
			WHERE state = ? AND order_no > ? AND order_no < ? ORDER BY order_no LIMIT ?`,
	}, config)
}

const nowMillis = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)"

// instance relies on UUID_SHORT, whose upper bits are the second at which the server started.
func instance(ctx context.Context, db *sql.DB) (facts string, err error) {
	const query = "SELECT CONCAT_WS(' ', UUID_SHORT() >> 24, @@server_id, @@port, HEX(@@hostname), HEX(@@datadir), HEX(DATABASE()))"
	err = db.QueryRowContext(ctx, query).Scan(&facts)
	return facts, err
}

type dialect struct{ backend.Plain }

func (dialect) In(column string, numbers []int64) backend.Statement {
	return backend.Statement{SQL: column + " IN (" + strings.Trim(backend.NumbersJSON(numbers), "[]") + ")"}
}

const nameType = "VARCHAR(255) CHARSET utf8mb4 /*M! COLLATE utf8mb4_nopad_bin */ /*!80017 COLLATE utf8mb4_0900_bin */"

func (dialect) Locate(orders []backend.Order) backend.Statement {
	return backend.Statement{
		SQL: `SELECT k.n - 1, o.order_no FROM JSON_TABLE(?, '$[*]' COLUMNS (n FOR ORDINALITY, sale_id BIGINT PATH '$[0]',
				buyer ` + nameType + ` PATH '$[1]', order_id ` + nameType + ` PATH '$[2]')) k
			STRAIGHT_JOIN stockade_orders o FORCE INDEX (stockade_orders_key)
			ON o.sale_id = k.sale_id AND o.buyer = k.buyer AND o.order_id = k.order_id`,
		Args: []any{backend.OrdersJSON(orders)},
	}
}

func (dialect) OnConflict(table *backend.Table) string {
	switch table.Action {
	case backend.Replace, backend.Update:
		return " ON DUPLICATE KEY UPDATE " + table.Assignments("VALUES(#)")
	case backend.Keep:
		return " ON DUPLICATE KEY UPDATE " + backend.Join(table.KeyColumns()[:1], "# = #", "")
	}
	return ""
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
	return backend.KeepAlive(ctx, tx, migrate)
}
