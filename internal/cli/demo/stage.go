// Package demo runs sales on disposable data.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/embedded"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
)

// Stage is a key prefix of its own on some Redis, and a temporary ledger.
type Stage struct {
	Redis  redis.UniversalClient
	Config stockade.Config
	Ledger *ledger.Ledger

	embedded bool
	cleanups []func() error
}

// Open uses rdb, or an embedded server if that is nil. The stage's prefix starts
// with config's, so that the same ACL covers it, and ends with a random part.
func Open(ctx context.Context, rdb redis.UniversalClient, config stockade.Config) (_ *Stage, err error) {
	config.Prefix = cmp.Or(config.Prefix, "stockade:") + "demo-" + strings.ToLower(rand.Text()[:12]) + ":"
	s := &Stage{Redis: rdb, Config: config, embedded: rdb == nil}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if s.embedded {
		if err := s.embed(); err != nil {
			return nil, engine.Unavailable(fmt.Errorf("start the embedded Redis: %w", err))
		}
	}
	folder, err := os.MkdirTemp("", "stockade-demo-")
	if err != nil {
		return nil, engine.Unavailable(err)
	}
	s.onClose(func() error { return os.RemoveAll(folder) })
	if s.Ledger, err = sqlite.Open(ctx, filepath.Join(folder, "ledger.db"), ledger.Config{}); err != nil {
		return nil, err
	}
	s.onClose(s.Ledger.Close)
	return s, nil
}

func (s *Stage) embed() error {
	server, err := embedded.Start()
	if err != nil {
		return err
	}
	s.Redis = redis.NewClient(server.Options())
	s.Config = stockade.Config(embedded.Adapt(engine.Config(s.Config)))
	s.onClose(func() error {
		defer server.Close()
		return s.Redis.Close()
	})
	return nil
}

func (s *Stage) onClose(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

// Close removes all that the stage made. Close its clients first.
func (s *Stage) Close() error {
	var errs []error
	for _, cleanup := range slices.Backward(s.cleanups) {
		errs = append(errs, cleanup())
	}
	s.cleanups = nil
	return errors.Join(errs...)
}

// removeOnClose has Close run remove, unless the whole server goes anyway.
func (s *Stage) removeOnClose(remove func(context.Context) error) {
	if s.embedded {
		return
	}
	s.onClose(func() error {
		if err := remove(context.Background()); err != nil {
			return engine.Unavailable(fmt.Errorf("the demo's keys, which start with %q, may be left in Redis: %w", s.Config.Prefix, err))
		}
		return nil
	})
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Share prepares the stage for callers whose keys it cannot know: Close will search for them.
func (s *Stage) Share() error {
	e, err := engine.New(s.Redis, engine.Config{Prefix: s.Config.Prefix, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	s.onClose(func() error { return e.Close(context.Background()) })
	s.removeOnClose(func(ctx context.Context) error {
		return e.EachPrimary(ctx, func(ctx context.Context, primary *redis.Client) error {
			keys := primary.Scan(ctx, 0, globEscaper.Replace(s.Config.Prefix)+"*", 1000).Iterator()
			for key := range keys.Vals(ctx) {
				if err := primary.Unlink(ctx, key).Err(); err != nil {
					return err
				}
			}
			return keys.Err()
		})
	})
	return nil
}
