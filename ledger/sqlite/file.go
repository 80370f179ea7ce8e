package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/ledger"
)

// file is the database that Open found at a path. SQLite goes on using a file
// that was removed or replaced, though no later process will see what it wrote.
type file struct {
	path, uri string // path is absolute

	// asFound means that the file is neither created nor put in WAL mode before the first write.
	asFound bool
	turns   turns

	mu sync.Mutex
	// anchor stays open and idle. So SQLite keeps its log, and the system gives
	// no other file the identity of one of the parts.
	anchor driver.Conn
	parts  map[string]fs.FileInfo // the database, its log and the log's index, by path
}

// hold creates the file if need be and notes its identity. Later calls do nothing.
func (f *file) hold(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.parts != nil {
		return nil
	}
	options := readerOptions + useLog
	if f.asFound {
		if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: there is no file %q", ledger.ErrNeedsMigration, f.path)
		}
		options = readerOptions + neverCreate
	}
	anchor, err := f.open(ctx, options)
	if err != nil {
		return err
	}
	// The first read opens the log.
	_, err = whenFree(ctx, func() (driver.Result, error) { return anchor.ExecContext(ctx, "PRAGMA schema_version", nil) })
	if err == nil {
		f.parts, err = f.statParts()
	}
	if err != nil {
		_ = anchor.Close()
		return f.explain(err)
	}
	f.anchor = anchor
	return nil
}

func (f *file) statParts() (map[string]fs.FileInfo, error) {
	target, err := filepath.EvalSymlinks(f.path) // the log lies beside a link's target
	if err != nil {
		return nil, err
	}
	parts := map[string]fs.FileInfo{}
	for _, part := range []string{f.path, target + "-wal", target + "-shm"} {
		info, err := os.Stat(part)
		if hasNoLog := f.asFound && part != f.path && errors.Is(err, fs.ErrNotExist); hasNoLog {
			continue
		}
		if err != nil {
			return nil, err
		}
		parts[part] = info
	}
	return parts, nil
}

func (f *file) open(ctx context.Context, options string) (driverConn, error) {
	opened, err := whenFree(ctx, func() (driver.Conn, error) { return (&sqlite.Driver{}).Open(f.uri + options) })
	if err != nil {
		return nil, f.explain(err)
	}
	return opened.(driverConn), nil
}

func (f *file) explain(err error) error {
	if hasCode(err, sqlite3.SQLITE_NOTADB) {
		return engine.Invalidf("the ledger %q is not a SQLite database", f.path)
	}
	return fmt.Errorf("%q: %w", f.path, err)
}

// checkInPlace fails unless each part is still at its path.
func (f *file) checkInPlace() error {
	for path, held := range f.parts {
		found, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%w: the SQLite file %q was removed or moved while this process had it open", journal.ErrDetached, path)
		case err != nil:
			return err
		case !os.SameFile(held, found):
			return fmt.Errorf("%w: the SQLite file %q was replaced while this process had it open", journal.ErrDetached, path)
		}
	}
	return nil
}

func (f *file) release() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.anchor == nil {
		return nil
	}
	anchor := f.anchor
	f.anchor = nil
	return anchor.Close()
}
