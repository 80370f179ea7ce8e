// Package postgres keeps a ledger in PostgreSQL.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"

	"github.com/stockade-go/stockade/internal/core/dburl"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

// Open connects to a database, and creates or updates the ledger's tables in the
// first schema of its search_path. The dsn is a URL such as
// postgres://user:password@host:5432/shop, or any other that pgx takes. An error
// matches stockade.ErrInvalid or stockade.ErrUnavailable.
func Open(ctx context.Context, dsn string, config ledger.Config) (*ledger.Ledger, error) {
	options, err := parse(dsn)
	if err != nil {
		return nil, err
	}
	return ledger.New(ctx, newDatabase(newConnector(*options), options), config)
}

func newDatabase(connections driver.Connector, options *pgx.ConnConfig) backend.Database {
	return backend.Database{
		Dialect:  dialect{},
		Writers:  connections,
		Readers:  connections,
		Hooks:    connections,
		Address:  address(options),
		Instance: instance,

		CheckLocation: checkSearchPath,
		CountTables:   "SELECT COUNT(to_regclass(?))",
		Goose:         goose.DialectPostgres,
		Migrations:    migrations,

		NowMillis: nowMillis,
		ForUpdate: " FOR UPDATE",
		OrdersInState: `SELECT order_no FROM stockade_orders
			WHERE state <> 'sold' AND state = ? AND order_no + 0 > ? AND order_no + 0 < ? ORDER BY order_no + 0 LIMIT ?`,
		BeforeHook: restorePlanner,
	}
}

const nowMillis = "(date_part('epoch', clock_timestamp()) * 1000)::bigint"

func address(options *pgx.ConnConfig) string {
	address := net.JoinHostPort(options.Host, strconv.Itoa(int(options.Port))) + "/" + cmp.Or(options.Database, options.User)
	if path := options.RuntimeParams["search_path"]; path != "" {
		address += "/" + firstSchema(path)
	}
	return address
}

// instance takes the server's start, since a physical copy has the same system identifier.
func instance(ctx context.Context, db *sql.DB) (facts string, err error) {
	const query = "SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), current_database(), current_schema())"
	err = db.QueryRowContext(ctx, query).Scan(&facts)
	return facts, err
}

func parse(dsn string) (*pgx.ConnConfig, error) {
	if strings.TrimSpace(dsn) == "" {
		return nil, engine.Invalidf("the PostgreSQL URL is empty")
	}
	if scheme, rest, isURL := strings.Cut(dsn, "://"); isURL && !strings.Contains(scheme, "=") {
		parsed, err := dburl.Parse(dsn)
		if err != nil {
			return nil, err
		}
		if parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" {
			return nil, engine.Invalidf("a PostgreSQL URL starts with postgres://, not %s://", parsed.Scheme)
		}
		dsn = "postgres://" + rest
		if parsed.User != nil {
			dsn = parsed.String() // escapes an @ in the password, where pgx would start the host
		}
	}
	options, err := pgx.ParseConfig(dsn)
	if err != nil {
		if failure, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			failure.ConnString = "(hidden)" // pgx masks only the passwords that it recognises
		}
		return nil, engine.Invalidf("the PostgreSQL URL: %s", strings.TrimPrefix(err.Error(), "cannot parse `(hidden)`: "))
	}
	options.RuntimeParams["client_encoding"] = "UTF8"
	if options.RuntimeParams["application_name"] == "" {
		options.RuntimeParams["application_name"] = "stockade"
	}
	if options.ConnectTimeout == 0 {
		options.ConnectTimeout = backend.ConnectTimeout
	}
	// Of several hosts, this picks the primary.
	options.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	return options, nil
}

func checkEncoding(ctx context.Context, conn *pgx.Conn) error {
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
		_ = conn.Close(ctx)
		return engine.Invalidf("the database's encoding is %s, which cannot hold every id: create it with ENCODING 'UTF8'", encoding)
	}
	return nil
}

type dialect struct{}

func (dialect) Bind(query string) string {
	var bound strings.Builder
	for n := 1; ; n++ {
		before, after, found := strings.Cut(query, "?")
		bound.WriteString(before)
		if !found {
			return bound.String()
		}
		bound.WriteByte('$')
		bound.WriteString(strconv.Itoa(n))
		query = after
	}
}

func (dialect) Time(t time.Time) any { return t }

func (dialect) In(column string, numbers []int64) backend.Statement {
	return backend.Statement{SQL: column + " = ANY(?::bigint[])", Args: []any{numbers}}
}

func (dialect) Locate(orders []backend.Order) backend.Statement {
	sales, buyers, ids := make([]int64, len(orders)), make([]string, len(orders)), make([]string, len(orders))
	for i, order := range orders {
		sales[i], buyers[i], ids[i] = order.Sale, order.Buyer, order.ID
	}
	// The LIMIT keeps this one index lookup for each key, whatever the statistics say.
	return backend.Statement{
		SQL: `SELECT k.n - 1, o.order_no FROM unnest(?::bigint[], ?::text[], ?::text[]) WITH ORDINALITY k (sale_id, buyer, order_id, n),
			LATERAL (SELECT order_no FROM stockade_orders WHERE ` + ofOrderKey + ` LIMIT 1) o`,
		Args: []any{sales, buyers, ids},
	}
}

func (dialect) OnConflict(table *backend.Table) string { return table.OnConflict() }

// migrationLock is "stockade" in ASCII.
const migrationLock = 0x73746f636b616465

// Exclusively takes a transaction's lock, as a session's would not survive PgBouncer.
func (dialect) Exclusively(ctx context.Context, _, readers *sql.DB, migrate func() error) error {
	tx, err := readers.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", int64(migrationLock)); err != nil {
		return err
	}
	return backend.KeepAlive(ctx, tx, migrate)
}
