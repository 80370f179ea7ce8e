package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/stockade-go/stockade/internal/testing/sqltest"
)

// An sqlPeer takes stock and records the order in SQL alone, with the same durability as the ledger.
type sqlPeer struct {
	name string
	// Every order locks the same stock row, so the best concurrency is low. Each of these is tried.
	callers []int
	connect func(context.Context, *env) (orderFunc, error)
}

var (
	peerSchema = []string{
		"CREATE TABLE stock (sku VARCHAR(64) PRIMARY KEY, available BIGINT NOT NULL)",
		`CREATE TABLE orders (buyer VARCHAR(64), order_id VARCHAR(64), sku VARCHAR(64) NOT NULL, quantity BIGINT NOT NULL,
			created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (buyer, order_id))`,
		fmt.Sprintf("INSERT INTO stock VALUES ('phone', %d)", plentyOfStock),
	}
	peerTables = sqlTables{orders: "SELECT buyer, order_id FROM orders", taken: fmt.Sprintf("SELECT SUM(%d - available) FROM stock", plentyOfStock)}
)

const (
	peerTake   = "UPDATE stock SET available = available - 1 WHERE sku = 'phone' AND available >= 1"
	peerInsert = "INSERT INTO orders (buyer, order_id, sku, quantity) "
)

func (p sqlPeer) contenders() (all []contender) {
	for _, callers := range p.callers {
		all = append(all, contender{name: fmt.Sprintf("%s, %d at a time", p.name, callers), callers: callers, setup: p.setup})
	}
	return all
}

func (p sqlPeer) setup(ctx context.Context, e *env) (trial, error) {
	db := sqltest.Open(e, e.dsn)
	for _, statement := range peerSchema {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return trial{}, err
		}
	}
	order, err := p.connect(ctx, e)
	return peerTables.trial(e, order.byAnyCaller), err
}

// orderOnPostgres runs one prepared statement, on pgx's own pool.
func orderOnPostgres(ctx context.Context, e *env) (orderFunc, error) {
	pool, err := openPostgresPool(ctx, e, e.callers)
	if err != nil {
		return nil, err
	}
	const statement = "WITH taken AS (" + peerTake + " RETURNING sku) " + peerInsert + "SELECT $1, $2, sku, 1 FROM taken"
	return func(ctx context.Context, seq int64) (bool, error) {
		tag, err := pool.Exec(ctx, statement, scatteredBuyer(seq), orderName(seq))
		return tag.RowsAffected() == 1, err
	}, nil
}

// orderOnMySQL sends the whole transaction at once, so no round trip holds the
// row's lock. Stock never runs out, and the round's check would notice if it did.
func orderOnMySQL(_ context.Context, e *env) (orderFunc, error) {
	db, err := openMySQLPool(e, e.callers)
	const transaction = "START TRANSACTION;" + peerTake + ";" + peerInsert + "SELECT ?, ?, 'phone', 1 FROM DUAL WHERE ROW_COUNT() = 1; COMMIT"
	return func(ctx context.Context, seq int64) (bool, error) {
		_, err := db.ExecContext(ctx, transaction, scatteredBuyer(seq), orderName(seq))
		return true, err
	}, err
}

// orderOnSQLite runs prepared statements.
func orderOnSQLite(ctx context.Context, e *env) (orderFunc, error) {
	db, err := openSQLitePool(e, e.callers)
	if err != nil {
		return nil, err
	}
	take, err := db.PrepareContext(ctx, peerTake)
	if err != nil {
		return nil, err
	}
	insert, err := db.PrepareContext(ctx, peerInsert+"SELECT ?, ?, 'phone', 1 WHERE changes() = 1")
	return func(ctx context.Context, seq int64) (bool, error) {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return false, err
		}
		defer func() { _ = tx.Rollback() }()
		if _, err := tx.Stmt(take).ExecContext(ctx); err != nil {
			return false, err
		}
		result, err := tx.Stmt(insert).ExecContext(ctx, scatteredBuyer(seq), orderName(seq))
		if err != nil {
			return false, err
		}
		rows, err := result.RowsAffected()
		if err != nil {
			return false, err
		}
		return rows == 1, tx.Commit()
	}, err
}

// openPostgresPool opens every connection at once, so that none is made during the timing.
func openPostgresPool(ctx context.Context, e *env, size int) (*pgxpool.Pool, error) {
	pool, err := pgxpool.New(ctx, fmt.Sprintf("%s&pool_max_conns=%d", e.dsn, size))
	if err != nil {
		return nil, err
	}
	e.Cleanup(pool.Close)
	for range size {
		conn, err := pool.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Release()
	}
	return pool, nil
}

// openMySQLPool sends a call, or a whole transaction, in one round trip.
func openMySQLPool(e *env, size int) (*sql.DB, error) {
	server, err := url.Parse(e.dsn)
	if err != nil {
		return nil, err
	}
	return openPeerPool(e, size, "mysql", server.User.String()+"@tcp("+server.Host+")"+server.Path+"?multiStatements=true&interpolateParams=true")
}

// openSQLitePool has the ledger's journal and sync settings.
func openSQLitePool(e *env, size int) (*sql.DB, error) {
	return openPeerPool(e, size, "sqlite", e.dsn+"?_txlock=immediate&_pragma=busy_timeout(60000)"+
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=fullfsync(ON)&_pragma=cache_size(-65536)")
}

func openPeerPool(e *env, size int, driver, dsn string) (*sql.DB, error) {
	db, err := sql.Open(driver, dsn)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	e.Cleanup(func() { _ = db.Close() })
	return db, nil
}
