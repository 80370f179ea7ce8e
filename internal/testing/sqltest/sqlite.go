package sqltest

import (
	"context"
	"errors"
	"path/filepath"

	"modernc.org/sqlite"
)

// NewSQLite returns the path of a SQLite file that does not exist yet.
func NewSQLite(tb TB) string { return filepath.Join(tb.TempDir(), "test.db") }

func backUpSQLite(tb TB, path, target, file string) (restore func()) {
	tb.Helper()
	db := Open(tb, path)
	_, err := db.Exec("VACUUM INTO ?", file)
	must(tb, err)
	return func() {
		tb.Helper()
		conn, err := Open(tb, target).Conn(context.Background())
		must(tb, err)
		defer conn.Close()
		// The backup API takes SQLite's locks, so open connections stay valid.
		must(tb, conn.Raw(func(driverConn any) error {
			backup, err := driverConn.(interface {
				NewRestore(string) (*sqlite.Backup, error)
			}).NewRestore(file)
			if err != nil {
				return err
			}
			_, err = backup.Step(-1)
			return errors.Join(err, backup.Finish())
		}))
	}
}
