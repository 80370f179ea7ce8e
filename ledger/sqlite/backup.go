package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// backUp gives the copy its name only once it is whole and on the disk.
func (f *file) backUp(ctx context.Context, readers *sql.DB, path string) error {
	target, err := newFile(path)
	if err != nil {
		return err
	}
	// SQLite would replay a log that an earlier file of this name left into the copy.
	for _, taken := range []string{target.path, target.path + "-wal"} {
		if _, err := os.Lstat(taken); !errors.Is(err, fs.ErrNotExist) {
			return engine.Invalidf("%q exists already, and a backup replaces no file", taken)
		}
	}
	partial, err := os.CreateTemp(filepath.Dir(target.path), filepath.Base(target.path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if err := partial.Close(); err != nil {
		return err
	}
	if _, err := readers.ExecContext(ctx, "VACUUM INTO ?", partial.Name()); err != nil {
		return err
	}
	if err := settle(ctx, partial.Name()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), target.path)
}

// settle puts a copy in WAL mode like any ledger, which also syncs it.
func settle(ctx context.Context, path string) error {
	copied, err := newFile(path)
	if err != nil {
		return err
	}
	conn, err := copied.open(ctx, readerOptions+useLog+neverCreate)
	if err != nil {
		return err
	}
	return conn.Close()
}
