// Package postgres keeps a ledger in PostgreSQL.
package postgres

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/pressly/goose/v3"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/internal/ledgerdsn/dburl"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/internal/backend"
)

//go:embed migrations
var migrations embed.FS

// Open connects to a database, and creates or updates the ledger's tables in the
// first schema of its search_path. The dsn is a URL such as
// postgres://user:password@host:5432/shop, or any other that pgx takes. An error
// matches stockade.ErrInvalid or stockade.ErrUnavailable.
func Open(ctx context.Context, dsn string, config ledger.Config) (*ledger.Ledger, error) {
	options, err := parse(dsn)
	if err != nil {
		return nil, err
	}
	connections := newConnector(*options)
	return ledger.New(ctx, backend.Database{
		Dialect:    dialect{},
		Writers:    connections,
		Readers:    connections,
		Goose:      goose.DialectPostgres,
		Migrations: migrations,
		NowMillis:  "(date_part('epoch', clock_timestamp()) * 1000)::bigint",
		ForUpdate:  " FOR UPDATE",
		BeforeHook: restorePlanner,

		CheckLocation: checkSearchPath,
	}, config)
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

func (dialect) Locate(sale int64, keys []journal.OrderKey) backend.Statement {
	buyers, ids := make([]string, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		buyers[i], ids[i] = key.Buyer, key.ID
	}
	// The LIMIT keeps this one index lookup for each key, whatever the statistics say.
	return backend.Statement{
		SQL: `SELECT k.n - 1, o.order_no FROM unnest(?::text[], ?::text[]) WITH ORDINALITY k (buyer, order_id, n), LATERAL (
			SELECT order_no FROM stockade_orders WHERE sale_id = ? AND buyer = k.buyer AND order_id = k.order_id LIMIT 1) o`,
		Args: []any{buyers, ids, sale},
	}
}

// Write sends one statement. Between the messages of a pipeline or a COPY, no
// timeout would free the locks of a client that has gone silent.
func (d dialect) Write(ctx context.Context, tx *sql.Tx, batch *backend.Batch) error {
	var (
		steps []string
		args  []any
	)
	add := func(step backend.Statement) {
		steps = append(steps, "step"+strconv.Itoa(len(steps))+" AS ("+step.SQL+")")
		args = append(args, step.Args...)
	}
	for _, rows := range batch.Inserts {
		add(insert(rows))
	}
	for _, update := range batch.Updates {
		add(update)
	}
	_, err := tx.ExecContext(ctx, d.Bind("WITH "+strings.Join(steps, ", ")+" SELECT"), args...)
	return err
}

func insert(rows *backend.Rows) backend.Statement {
	columns, arrays := make([]string, len(rows.Columns)), make([]any, len(rows.Columns))
	for i, values := range rows.Columns {
		switch rows.Table.Columns[i].Kind {
		case backend.Integer:
			columns[i], arrays[i] = "unnest(?::bigint[])", values.Integers
		case backend.Text:
			columns[i], arrays[i] = "unnest(?::text[])", values.Texts
		case backend.Time:
			times := make([]pgtype.Timestamptz, rows.Len)
			for row, t := range values.Times {
				times[row] = pgtype.Timestamptz{Time: t, Valid: !t.IsZero()}
			}
			columns[i], arrays[i] = "unnest(?::timestamptz[])", times
		}
	}
	return backend.Statement{SQL: "INSERT " + rows.Table.Into() + "SELECT " + strings.Join(columns, ",") + rows.Table.OnConflict(), Args: arrays}
}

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
	return migrate()
}
