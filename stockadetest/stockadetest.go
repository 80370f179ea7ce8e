// Package stockadetest runs Stockade inside a test, with no server to install: sales with a
// ledger, locks, limits and scripts, on a clock that moves only when the test says so.
//
// The Lua and the Go are those of production. Redis is an imitation in this process, on a loopback
// port, and the ledger is a temporary SQLite file. It has no Functions, replicas or Cluster, and
// its Lua lacks the library bit. So also run your own scripts against a real Redis.
package stockadetest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/embedded"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/script"
)

// Config adjusts a Stockade. The zero value is ready to use.
type Config struct {
	// Now is where the clock starts. The default is the present. Give one if the test
	// depends on when a day or a fixed window ends.
	Now time.Time
	// Client's Timeout and Replicas are ignored.
	Client stockade.Config
	// Ledger is for your hooks.
	Ledger ledger.Config
	// Scripts holds your Lua files, as script.Config.Files does.
	Scripts fs.FS
}

// Stockade is an empty deployment of its own, so tests that each have one can run in parallel.
type Stockade struct {
	// Client is for limit.New, and for whatever else your code builds on one.
	Client  *stockade.Client
	Sales   *sale.Sales
	Locks   *lock.Locker
	Scripts *script.Runner
	// Redis reads and writes the keys of your scripts.
	Redis  *redis.Client
	Ledger *ledger.Ledger
	// LedgerFile can be opened with the database/sql driver "sqlite", as for the tables of your hooks.
	LedgerFile string

	server   *embedded.Server
	cleanups []func() error
	closing  sync.Once
}

// New starts a Stockade that is closed when the test ends.
func New(tb testing.TB, config Config) *Stockade {
	tb.Helper()
	s, err := Start(config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	return s
}

// Start is New for an example or a TestMain. The caller must call Close.
func Start(config Config) (*Stockade, error) {
	s := &Stockade{}
	if err := s.start(config); err != nil {
		return nil, errors.Join(fmt.Errorf("stockadetest: %w", err), s.Close())
	}
	return s, nil
}

func (s *Stockade) start(config Config) (err error) {
	ctx := context.Background()
	if config.Now.IsZero() {
		config.Now = time.Now()
	}
	if config.Now.Unix() <= 0 {
		return engine.Invalidf("Now is %v, but Redis's clock starts after 1970", config.Now)
	}
	// Orders' times are in milliseconds, so they can then be compared with Now.
	if s.server, err = embedded.StartAt(config.Now.Truncate(time.Millisecond).UTC()); err != nil {
		return err
	}
	s.Redis = redis.NewClient(s.server.Options())
	s.onClose(func() error {
		defer s.server.Close()
		return s.Redis.Close()
	})

	folder, err := os.MkdirTemp("", "stockadetest-")
	if err != nil {
		return err
	}
	s.onClose(func() error { return os.RemoveAll(folder) })
	s.LedgerFile = filepath.Join(folder, "ledger.db")
	if s.Ledger, err = sqlite.Open(ctx, s.LedgerFile, config.Ledger); err != nil {
		return err
	}
	s.onClose(s.Ledger.Close)

	if s.Client, err = stockade.New(s.Redis, stockade.Config(embedded.Adapt(engine.Config(config.Client)))); err != nil {
		return err
	}
	s.onClose(func() error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return s.Client.Close(ctx)
	})
	if s.Sales, err = sale.New(s.Client, sale.Config{Ledger: s.Ledger}); err != nil {
		return err
	}
	if s.Locks, err = lock.New(s.Client, lock.Config{}); err != nil {
		return err
	}
	s.Scripts, err = script.New(s.Client, script.Config{Files: config.Scripts})
	return err
}

func (s *Stockade) onClose(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

// Close stops everything and removes the data. Later calls do nothing.
func (s *Stockade) Close() (err error) {
	s.closing.Do(func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			err = errors.Join(err, cleanup())
		}
	})
	return err
}
