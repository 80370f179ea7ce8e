package managedtest

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

var ctx = context.Background()

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantError(t *testing.T, err, kind error, saying string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), saying) {
		t.Errorf("got the error %v; want %q, saying %q", err, kind, saying)
	}
}

func newClient(t *testing.T, rdb redis.UniversalClient, config stockade.Config) *stockade.Client {
	if config.Timeout = time.Minute; config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	client := must(stockade.New(rdb, config))(t)
	t.Cleanup(func() { _ = client.Close(ctx) })
	return client
}

func newSales(t *testing.T, rdb redis.UniversalClient, config stockade.Config) *sale.Sales {
	db := must(sqlite.Open(ctx, sqltest.NewSQLite(t), ledger.Config{}))(t)
	t.Cleanup(func() { _ = db.Close() })
	return must(sale.New(newClient(t, rdb, config), sale.Config{Ledger: db}))(t)
}

// together makes so many calls at once, which fills their batches.
func together(t *testing.T, calls int, call func(i int) error) {
	t.Helper()
	errs := make([]error, calls)
	var group sync.WaitGroup
	for i := range calls {
		group.Go(func() { errs[i] = call(i) })
	}
	group.Wait()
	for _, err := range errs {
		must(0, err)(t)
	}
}
