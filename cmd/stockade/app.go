package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/redisurl"
	"github.com/stockade-go/stockade/internal/server/daemon"
)

const defaultRedis = "redis://localhost:6379"

// app holds the flags that all commands share, and what they opened. A command
// is a struct with the method Run(context.Context, *app) error.
type app struct {
	Redis    string `env:"STOCKADE_REDIS" placeholder:"URL" help:"redis://, redis+sentinel:// or redis+cluster:// URL; rediss for TLS. Default: redis://localhost:6379."`
	DB       string `env:"STOCKADE_DB" placeholder:"DSN" help:"The ledger: a postgres:// or mysql:// URL, a SQLite file, or none. Default: stockade.db."`
	Prefix   string `env:"STOCKADE_PREFIX" placeholder:"TEXT" help:"The start of every Redis key. Default: stockade:"`
	Replicas int    `env:"STOCKADE_REPLICAS" placeholder:"N" help:"Replicas that must confirm a write; -1 for none. Default: all that are connected."`
	JSON     bool   `help:"Print JSON."`

	cleanups []func()
}

// readURLFiles takes the URLs, which hold passwords, from the files that STOCKADE_REDIS_FILE and STOCKADE_DB_FILE name.
func (a *app) readURLFiles() error {
	for variable, setting := range map[string]*string{"STOCKADE_REDIS": &a.Redis, "STOCKADE_DB": &a.DB} {
		if isFlag := *setting != os.Getenv(variable); isFlag || os.Getenv(variable+"_FILE") == "" {
			continue
		}
		text, err := daemon.SecretVariable(variable)
		if err != nil {
			return err
		}
		if *setting = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")); *setting == "" {
			return engine.Invalidf("the file that %s_FILE names is blank", variable)
		}
	}
	return nil
}

func (a *app) redisURL() string { return cmp.Or(a.Redis, defaultRedis) }

// openRedis returns a client that has not connected yet.
func (a *app) openRedis() (redis.UniversalClient, error) {
	rdb, err := redisurl.Open(a.redisURL())
	if err != nil {
		return nil, err
	}
	a.onClose(func() { _ = rdb.Close() })
	return rdb, nil
}

// connectRedis returns a client of a Redis that answers.
func (a *app) connectRedis(ctx context.Context) (redis.UniversalClient, error) {
	rdb, err := a.openRedis()
	if err != nil {
		return nil, err
	}
	if _, err := engine.AwaitWithin(ctx, engine.DefaultTimeout, func(ctx context.Context) (string, error) { return rdb.Ping(ctx).Result() }); err != nil {
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: it closed the connection, as does a server that wants rediss://, and twemproxy, which Stockade cannot use", err)
		}
		return nil, engine.Unavailable(fmt.Errorf("cannot use Redis at %s: %w", redisurl.Describe(a.redisURL()), err))
	}
	return rdb, nil
}

// connect returns a Stockade client on a Redis that answers.
func (a *app) connect(ctx context.Context, config stockade.Config) (*stockade.Client, error) {
	rdb, err := a.connectRedis(ctx)
	if err != nil {
		return nil, err
	}
	return a.newClient(rdb, config)
}

func (a *app) newClient(rdb redis.UniversalClient, config stockade.Config) (*stockade.Client, error) {
	config = a.complete(config)
	client, err := stockade.New(rdb, config)
	if err != nil {
		return nil, err
	}
	a.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
		defer cancel()
		if err := client.Close(ctx); err != nil {
			config.Logger.Warn("closing", "error", err)
		}
	})
	return client, nil
}

// complete fills in from the shared flags what config leaves empty.
func (a *app) complete(config stockade.Config) stockade.Config {
	config.Prefix = cmp.Or(config.Prefix, a.Prefix)
	config.Replicas = cmp.Or(config.Replicas, a.Replicas)
	config.Logger = cmp.Or(config.Logger, a.logger(slog.LevelWarn))
	return config
}

// onClose runs cleanup when the command ends, newest first.
func (a *app) onClose(cleanup func()) { a.cleanups = append(a.cleanups, cleanup) }

func (a *app) close() {
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup()
	}
}
