package sqltest_test

import (
	"database/sql"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
)

func TestMain(m *testing.M) { sqltest.Main(m) }

func exec(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func wantRows(t *testing.T, db *sql.DB, want int) {
	t.Helper()
	var got int
	if err := db.QueryRow("SELECT COUNT(*) FROM t").Scan(&got); err != nil || got != want {
		t.Fatalf("%d rows, %v; want %d", got, err, want)
	}
}

func TestRestoreGoesBackInTimeUnderOpenConnections(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		db := sqltest.Open(t, dsn)
		exec(t, db, "CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
		restore := sqltest.Backup(t, dsn)
		exec(t, db, "INSERT INTO t VALUES (2)", "CREATE TABLE later (n INT)")
		restore()
		wantRows(t, db, 1)
		exec(t, db, "CREATE TABLE later (n INT)")
	})
}

func TestProxyDropsTheReplyToACommit(t *testing.T) {
	t.Parallel()
	for _, dsn := range []string{sqltest.NewPostgres(t), sqltest.NewMySQL(t)} {
		proxy := redistest.StartProxy(t, sqltest.Addr(dsn))
		db := sqltest.Open(t, sqltest.WithAddr(dsn, proxy.Addr))
		db.SetMaxOpenConns(1)
		exec(t, db, "CREATE TABLE t (n INT)", "BEGIN", "INSERT INTO t VALUES (1)")
		fault := proxy.DropReply("COMMIT")
		if _, err := db.Exec("COMMIT"); err == nil {
			t.Fatalf("%s: the reply arrived", dsn)
		}
		<-fault.Ran()
		wantRows(t, sqltest.Open(t, dsn), 1)
	}
}

func TestCommittedRowsSurviveKillAndStop(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(sqltest.TB, ...string) *sqltest.Server{
		"postgres": sqltest.StartPostgres, "mysql": sqltest.StartMySQL,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			db := sqltest.Open(t, server.NewDatabase())
			db.SetMaxIdleConns(0)
			exec(t, db, "CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
			for _, end := range []func(){server.Kill, server.Stop} {
				end()
				if db.Ping() == nil {
					t.Fatal("the server still answers")
				}
				server.Restart()
				wantRows(t, db, 1)
			}
		})
	}
}
