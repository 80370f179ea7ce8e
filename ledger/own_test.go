package ledger_test

import (
	"context"
	"net"
	"net/url"
	"strconv"
	"testing"

	driver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/mysql"
	"github.com/stockade-go/stockade/ledger/postgres"
)

// wantWorking sells through a ledger that was opened in another way than by its dsn.
func wantWorking(t *testing.T, dsn string, l *ledger.Ledger) {
	t.Helper()
	defer l.Close()
	direct := newFixture(t, dsn, ledger.Config{})
	own := direct.on(direct.shard)
	own.store = l.Journal()
	together(t, 8, func(i int) error { return own.try(created(order("ann", strconv.Itoa(i)))) })
	equal(t, len(own.allOrders(3)), 8)
	equal(t, own.Database().Instance, direct.Database().Instance)
}

func TestALedgerOnOnesOwnPool(t *testing.T) {
	t.Parallel()
	dsn := sqltest.NewPostgres(t)
	pool := value(pgxpool.New(t.Context(), dsn+"&pool_max_conns=2"))(t)
	defer pool.Close()
	l := value(postgres.OpenPool(t.Context(), pool, ledger.Config{}))(t)
	equal(t, pool.Stat().AcquiredConns(), 0)
	wantWorking(t, dsn, l)

	var setting string
	check(t, pool.QueryRow(t.Context(), "SHOW enable_seqscan").Scan(&setting))
	equal(t, setting, "on")
	_, err := postgres.OpenPool(t.Context(), pool, ledger.Config{Hooks: make([]ledger.Hook, 1)})
	wantText(t, err, "MaxConns")
}

func TestALedgerOnOnesOwnConnector(t *testing.T) {
	t.Parallel()
	dsn := sqltest.ThroughPgBouncer(t, sqltest.NewPostgres(t))
	options := value(pgx.ParseConfig(dsn))(t)
	_, err := postgres.OpenConnector(t.Context(), stdlib.GetConnector(*options), ledger.Config{})
	wantError(t, err, stockade.ErrInvalid)
	wantText(t, err, "pooler")
	options.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	wantWorking(t, dsn, value(postgres.OpenConnector(t.Context(), stdlib.GetConnector(*options), ledger.Config{}))(t))
}

func TestALedgerOnOnesOwnMySQLOptions(t *testing.T) {
	t.Parallel()
	dsn := sqltest.NewMySQL(t)
	parsed := value(url.Parse(dsn))(t)
	options := driver.NewConfig()
	options.User, options.DBName = parsed.User.Username(), parsed.Path[1:]
	options.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", parsed.Host)
	}
	options.Net, options.Addr = "tcp", parsed.Host
	check(t, options.Apply(driver.BeforeConnect(func(_ context.Context, options *driver.Config) error {
		options.Passwd, _ = parsed.User.Password()
		return nil
	})))
	wantWorking(t, dsn, value(mysql.OpenConfig(t.Context(), options, ledger.Config{}))(t))
	equal(t, options.MultiStatements, false)
}
