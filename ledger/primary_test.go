package ledger_test

import (
	"io"
	"net"
	"os"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
)

// wantEveryCallRefused tries lone queries, a snapshot, a locked read and a write.
func (f *fixture) wantEveryCallRefused(cause string) {
	f.t.Helper()
	ctx := f.t.Context()
	_, cursorErr := f.Cursors(ctx, []journal.Shard{f.shard})
	_, _, ordersErr := f.Orders(ctx, f.shard, journal.OrderQuery{Limit: 1})
	_, findErr := f.Find(ctx, "no such sale")
	_, homeErr := f.Home(ctx, "stockade")
	_, commitErr := f.Commit(ctx, []changes{f.after(journal.Cursor{}, changes{})})
	lockedErr := f.Renew(ctx, f.shard, 0, 0)
	pingErr := f.ledger.Ping(ctx)
	for _, err := range []error{cursorErr, ordersErr, findErr, homeErr, commitErr, lockedErr, pingErr} {
		if err == nil || !regexp.MustCompile(cause).MatchString(err.Error()) {
			f.t.Fatalf("got error %v, want one that matches %q", err, cause)
		}
	}
	wantError(f.t, pingErr, stockade.ErrUnavailable)
}

func TestASwitchoverLeavesNoConnectionOnTheOldPrimary(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start  func(sqltest.TB, ...string) *sqltest.Server
		demote func(*fixture)
	}{
		"mysql":    {sqltest.StartMySQL, func(f *fixture) { f.exec("SET GLOBAL read_only = 1") }},
		"postgres": {sqltest.StartPostgres, demotePostgres},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			oldDSN, newDSN := c.start(t).NewDatabase(), c.start(t).NewDatabase()
			old := newFixture(t, oldDSN, ledger.Config{})
			address := startSwitch(t, sqltest.Addr(oldDSN))
			// Each of these meets the switchover with a different call, on connections that are open.
			moving := func() *fixture {
				f := newFixture(t, sqltest.WithAddr(oldDSN, address.addr), ledger.Config{})
				together(t, 8, func(int) error { return f.ledger.Ping(t.Context()) })
				return f
			}
			query, snapshot, writer := moving(), moving(), moving()
			leftBehind := []*fixture{old}
			if name == "postgres" {
				leftBehind = append(leftBehind, newFixture(t, sqltest.ThroughPgBouncer(t, oldDSN), ledger.Config{}))
			}

			sqltest.Copy(t, oldDSN, newDSN)
			c.demote(old)
			address.target.Store(sqltest.Addr(newDSN))
			newFixture(t, newDSN, ledger.Config{}).commit(created(order("ann", "1")))

			equal(t, query.cursor().Seq, 1)
			equal(t, len(snapshot.allOrders(9)), 1)
			equal(t, value(writer.Commit(t.Context(), []changes{writer.after(query.cursor(), changes{})}))(t)[0].Done, true)
			equal(t, query.cursor().Seq, 2)
			for _, f := range leftBehind {
				f.wantEveryCallRefused("read.only")
			}
		})
	}
}

// demotePostgres returns once the postmaster has told its sessions, which is before it starts another.
func demotePostgres(f *fixture) {
	f.exec("ALTER SYSTEM SET default_transaction_read_only = on")
	f.exec("SELECT pg_reload_conf()")
	db := sqltest.Open(f.t, f.dsn)
	db.SetMaxIdleConns(0)
	for setting := ""; setting != "on"; {
		check(f.t, db.QueryRow("SHOW default_transaction_read_only").Scan(&setting))
	}
}

func TestAServerThatCameBackAsAReplicaIsRefused(t *testing.T) {
	t.Parallel()
	t.Run("innodb_read_only", func(t *testing.T) {
		t.Parallel()
		server := sqltest.StartMySQL(t)
		f := newFixture(t, server.NewDatabase(), ledger.Config{})
		server.RestartReadOnly()
		f.wantEveryCallRefused("read-only")
	})
	t.Run("a standby behind a pooler", func(t *testing.T) {
		t.Parallel()
		server := sqltest.StartPostgres(t)
		f := newFixture(t, sqltest.ThroughPgBouncer(t, server.NewDatabase()), ledger.Config{})
		server.RestartReadOnly()
		f.wantEveryCallRefused("read.only")
	})
}

func TestASQLiteFileThatIsGoneIsNotUsed(t *testing.T) {
	t.Parallel()
	for _, suffix := range []string{"", "-wal", "-shm"} {
		f := newFixture(t, sqltest.NewSQLite(t), ledger.Config{})
		path := f.dsn + suffix
		check(t, os.Remove(path))
		f.wantEveryCallRefused("was removed")

		f.ledger.DropConnections()
		f.wantEveryCallRefused("was removed")
		_, err := os.Stat(path)
		wantError(t, err, os.ErrNotExist)
	}

	f := newFixture(t, sqltest.NewSQLite(t), ledger.Config{})
	f.exec("VACUUM INTO '" + f.dsn + ".backup'")
	check(t, os.Rename(f.dsn+".backup", f.dsn))
	f.wantEveryCallRefused("was replaced")
}

// addressSwitch is a DNS name or a virtual IP: a new target gets only the new connections.
type addressSwitch struct {
	addr   string
	target atomic.Value
}

func startSwitch(t *testing.T, target string) *addressSwitch {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s := &addressSwitch{addr: listener.Addr().String()}
	s.target.Store(target)
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", s.target.Load().(string))
			if err != nil {
				_ = client.Close()
				continue
			}
			go forward(client, server)
			go forward(server, client)
		}
	}()
	return s
}
