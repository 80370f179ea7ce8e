package ledger_test

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/postgres"
)

// The ledger borrows connections from the pool that your program already has.
func Example_ownPool() {
	ctx := context.Background()
	var servers redistest.Program // stands for your own database
	defer servers.Close()

	pool := must(pgxpool.New(ctx, sqltest.NewPostgres(&servers)))
	defer pool.Close()
	db := must(postgres.OpenPool(ctx, pool, ledger.Config{}))
	defer db.Close()

	fmt.Println(db.Ping(ctx))
	// Output: <nil>
}

// Each new connection asks for the current password, as with a cloud's short-lived tokens.
func Example_ownConnector() {
	ctx := context.Background()
	var servers redistest.Program // stands for your own database
	defer servers.Close()
	options := must(pgx.ParseConfig(sqltest.NewPostgres(&servers)))
	currentPassword := func(context.Context) (string, error) { return options.Password, nil }

	connector := stdlib.GetConnector(*options, stdlib.OptionBeforeConnect(func(ctx context.Context, next *pgx.ConnConfig) (err error) {
		next.Password, err = currentPassword(ctx)
		return err
	}))
	db := must(postgres.OpenConnector(ctx, connector, ledger.Config{}))
	defer db.Close()

	fmt.Println(db.Ping(ctx))
	// Output: <nil>
}
