package sqltest

import (
	"testing"

	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// The servers that the tests of one binary share. They skip fsync, for speed.
var (
	sharedPostgres = testproc.Share(func(tb TB) *Server {
		return StartPostgres(tb, "-c", "fsync=off", "-c", "full_page_writes=off")
	})
	sharedMySQL = testproc.Share(func(tb TB) *Server {
		return StartMySQL(tb, "--innodb-flush-log-at-trx-commit=0", "--loose-debug-no-sync", "--innodb-file-per-table=0")
	})
)

// Main runs the tests and then stops the shared servers, those of redistest too:
//
//	func TestMain(m *testing.M) { sqltest.Main(m) }
func Main(m interface{ Run() int }) int {
	defer testproc.StopShared()
	return m.Run()
}

// Each runs test in the parallel subtests "sqlite", "postgres" and "mysql", each
// with an empty database of its own.
func Each(t *testing.T, test func(t *testing.T, dsn string)) {
	t.Helper()
	run := func(name string, newDatabase func(TB) string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newDatabase(t))
		})
	}
	run("sqlite", NewSQLite)
	run("postgres", NewPostgres)
	run("mysql", NewMySQL)
}

// NewPostgres returns the DSN of an empty database on the shared PostgreSQL server.
func NewPostgres(tb TB) string {
	tb.Helper()
	return sharedPostgres.Get(tb).newDatabase(tb)
}

// NewMySQL returns the DSN of an empty database on the shared MariaDB or MySQL server.
func NewMySQL(tb TB) string {
	tb.Helper()
	return sharedMySQL.Get(tb).newDatabase(tb)
}
