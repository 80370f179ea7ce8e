package main

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

var (
	//go:embed peers/shop_postgres.sql
	postgresShopSchema string
	//go:embed peers/shop_mysql.sql
	mysqlShopSchema string
	//go:embed peers/shop_sqlite.sql
	sqliteShopSchema string

	postgresShop = sqlShop{"PostgreSQL", postgresShopSchema, openPostgresAdmin, postgresShopClient}
	mysqlShop    = sqlShop{"MySQL", mysqlShopSchema, openMySQLPool, mysqlShopClient}
	sqliteShop   = sqlShop{"SQLite", sqliteShopSchema, openSQLitePool, sqliteShopClient}

	shopPeerQueries = totalsQueries{
		orders: "SELECT state, COUNT(*) FROM orders GROUP BY state",
		taken:  fmt.Sprintf("SELECT sku, %d - available FROM stock", plentyOfStock),
		spent:  fmt.Sprintf("SELECT buyer, %d - amount FROM wallets", walletFunds),
	}
)

// An sqlShop is a shop in a database alone, with the same durability as the ledger.
type sqlShop struct {
	name, schema string
	// openAdmin returns a pool that takes many statements at once.
	openAdmin func(e *env, poolSize int) (*sql.DB, error)
	connect   func(ctx context.Context, e *env, poolSize int) (shopClient, error)
}

func openPostgresAdmin(e *env, poolSize int) (*sql.DB, error) {
	return openPeerPool(e, poolSize, "pgx", e.dsn)
}

// peers returns a contender for each size of a client's pool.
func (s sqlShop) peers(clients int, poolSizes ...int) []contender {
	return poolPeers(s.name+" alone", clients, poolSizes, func(ctx context.Context, e *env, poolSize int) (trial, error) {
		admin, err := s.openAdmin(e, 1)
		if err != nil {
			return trial{}, err
		}
		for _, statements := range []string{
			s.schema, insertAll("stock", benchShop().SKUs(), plentyOfStock), insertAll("wallets", benchShop().WalletOwners(), walletFunds),
		} {
			if _, err := admin.ExecContext(ctx, statements); err != nil {
				return trial{}, err
			}
		}
		members, err := newFleet(e, clients, func(e *env) (shopClient, error) { return s.connect(ctx, e, poolSize) })
		return shopTrial(e, members, shopPeerQueries.on(e)), err
	})
}

func poolPeers(name string, clients int, poolSizes []int, setup func(ctx context.Context, e *env, poolSize int) (trial, error)) (peers []contender) {
	for _, poolSize := range poolSizes {
		peers = append(peers, contender{
			name:  fmt.Sprintf("%s, %d × %d connections", name, clients, poolSize),
			setup: func(ctx context.Context, e *env) (trial, error) { return setup(ctx, e, poolSize) },
		})
	}
	return peers
}

// insertAll gives each key a row with the same value. The generated keys need no escaping.
func insertAll(table string, keys []string, value int64) string {
	rowEnd := fmt.Sprintf("', %d)", value)
	return "INSERT INTO " + table + " VALUES ('" + strings.Join(keys, rowEnd+", ('") + rowEnd
}

func postgresShopClient(ctx context.Context, e *env, poolSize int) (shopClient, error) {
	pool, err := openPostgresPool(ctx, e, poolSize)
	return shopClient{
		order: func(ctx context.Context, c shoptraffic.Checkout) (done bool, err error) {
			skus, quantities := make([]string, len(c.Lines)), make([]int64, len(c.Lines))
			for i, line := range sortedLines(c) {
				skus[i], quantities[i] = line.SKU, line.Quantity
			}
			err = pool.QueryRow(ctx, "SELECT place($1, $2, $3, $4, $5, $6)", c.Buyer, c.ID, skus, quantities, c.Debit(), benchHold).Scan(&done)
			return done, err
		},
		settle: func(ctx context.Context, c shoptraffic.Checkout) (done bool, err error) {
			err = pool.QueryRow(ctx, "SELECT settle($1, $2, $3)", c.Buyer, c.ID, string(c.FinalState())).Scan(&done)
			return done, err
		},
	}, err
}

func mysqlShopClient(_ context.Context, e *env, poolSize int) (shopClient, error) {
	db, err := openMySQLPool(e, poolSize)
	return jsonCartClient(
		func(ctx context.Context, args ...any) (done bool, err error) {
			err = db.QueryRowContext(ctx, "CALL place(?, ?, ?, ?, ?)", args...).Scan(&done)
			return done, err
		},
		func(ctx context.Context, args ...any) (done bool, err error) {
			err = db.QueryRowContext(ctx, "CALL settle(?, ?, ?)", args...).Scan(&done)
			return done, err
		},
	), err
}

func sqliteShopClient(ctx context.Context, e *env, poolSize int) (shopClient, error) {
	db, err := openSQLitePool(e, poolSize)
	if err != nil {
		return shopClient{}, err
	}
	place, placeErr := db.PrepareContext(ctx, `INSERT INTO orders (buyer, order_id, state, cart, debit, expires_at)
		VALUES (?, ?, 'held', ?, ?, unixepoch() + ?) ON CONFLICT DO NOTHING`)
	settle, settleErr := db.PrepareContext(ctx, "UPDATE orders SET state = ?3, expires_at = NULL WHERE buyer = ?1 AND order_id = ?2 AND state = 'held'")
	return jsonCartClient(changesARow(place), changesARow(settle)), errors.Join(placeErr, settleErr)
}

// An sqlStep runs one statement, and reports whether it took effect.
type sqlStep func(ctx context.Context, args ...any) (bool, error)

func changesARow(statement *sql.Stmt) sqlStep {
	return func(ctx context.Context, args ...any) (bool, error) {
		result, err := statement.ExecContext(ctx, args...)
		if err != nil {
			return false, err
		}
		rows, err := result.RowsAffected()
		return rows == 1, err
	}
}

// jsonCartClient is for a database without arrays.
func jsonCartClient(place, settle sqlStep) shopClient {
	return shopClient{
		order: func(ctx context.Context, c shoptraffic.Checkout) (bool, error) {
			cart, err := json.Marshal(sortedLines(c))
			if err != nil {
				return false, err
			}
			return place(ctx, c.Buyer, c.ID, string(cart), c.Debit(), int64(benchHold.Seconds()))
		},
		settle: func(ctx context.Context, c shoptraffic.Checkout) (bool, error) {
			return settle(ctx, c.Buyer, c.ID, string(c.FinalState()))
		},
	}
}

// totalsQueries each select a key and a number, for the field of shoptraffic.Totals with the same name.
type totalsQueries struct{ orders, taken, spent string }

// on reads the round's database, on a connection of its own.
func (q totalsQueries) on(e *env) totalsFunc {
	return func(ctx context.Context) (shoptraffic.Totals, error) {
		db, totals := sqltest.Open(e, e.dsn), shoptraffic.NewTotals()
		return totals, errors.Join(
			addRows(ctx, db, q.orders, totals.Orders), addRows(ctx, db, q.taken, totals.Taken), addRows(ctx, db, q.spent, totals.Spent))
	}
}

// addRows adds each row's number to the sum under its key.
func addRows(ctx context.Context, db *sql.DB, query string, sums map[string]int64) error {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var key string
		var number int64
		if err := rows.Scan(&key, &number); err != nil {
			return err
		}
		sums[key] += number
	}
	return rows.Err()
}

// sortedLines is the order in which a database must lock a cart's items.
func sortedLines(c shoptraffic.Checkout) []sale.Line {
	slices.SortFunc(c.Lines, func(a, b sale.Line) int { return strings.Compare(a.SKU, b.SKU) })
	return c.Lines
}
