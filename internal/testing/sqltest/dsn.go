package sqltest

import (
	"database/sql"
	"net/url"
	"path/filepath"

	_ "github.com/go-sql-driver/mysql" // registers "mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
)

// Open connects to dsn, so that a test can look at the tables for itself.
func Open(tb TB, dsn string) *sql.DB {
	tb.Helper()
	db, err := sql.Open(driverSource(dsn))
	must(tb, err)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

// Backup copies the database at dsn. Calling restore puts that copy back in
// place of everything, while clients stay connected.
func Backup(tb TB, dsn string) (restore func()) {
	tb.Helper()
	return backUp(tb, dsn, dsn)
}

// Copy puts the database at from in place of the one at to. In MySQL they must have the same name.
func Copy(tb TB, from, to string) {
	tb.Helper()
	backUp(tb, from, to)()
}

func backUp(tb TB, dsn, target string) (restore func()) {
	tb.Helper()
	file := filepath.Join(tb.TempDir(), "backup")
	switch u := parse(dsn); u.Scheme {
	case "postgres":
		return backUpPostgres(tb, dsn, target, file)
	case "mysql":
		return backUpMySQL(tb, u, parse(target), file)
	default:
		return backUpSQLite(tb, dsn, target, file)
	}
}

// Addr returns the host:port in dsn, or "" for SQLite.
func Addr(dsn string) string { return parse(dsn).Host }

// WithAddr returns a server's dsn with another host:port, such as a proxy's.
func WithAddr(dsn, addr string) string {
	u := parse(dsn)
	u.Host = addr
	return u.String()
}

func driverSource(dsn string) (driver, source string) {
	switch u := parse(dsn); u.Scheme {
	case "postgres":
		return "pgx", dsn
	case "mysql":
		return "mysql", u.User.String() + "@tcp(" + u.Host + ")" + u.Path + "?parseTime=true"
	default:
		return "sqlite", dsn + "?_pragma=busy_timeout(60000)"
	}
}

// parse returns an empty URL for a file path that is no URL.
func parse(dsn string) *url.URL {
	u, err := url.Parse(dsn)
	if err != nil {
		return &url.URL{}
	}
	return u
}
