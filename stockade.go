// Package stockade is the engine behind business operations that must be atomic
// on Redis or Valkey: selling stock (package sale), locking (lock), rate
// limiting (limit) and running your own scripts (script).
//
// Make one Client for a process and hand it to each feature. Calls that are made
// at the same time travel together in one script call; a lone call leaves at once.
package stockade

import (
	"context"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Config adjusts a Client. The zero value is ready for production.
type Config struct {
	// Prefix starts every key. It may not contain braces. The default is "stockade:".
	Prefix string

	// Timeout is how long a call keeps trying while Redis fails it, unless its
	// context ends first. Once an outage has lasted that long, calls fail after
	// one attempt. A reply is awaited for 2/5 of it, in place of the go-redis
	// client's ReadTimeout, and a connection or replicas for 1/5. The default is
	// 5 seconds.
	Timeout time.Duration

	// MaxPending is how many calls may be in progress. Past it they get
	// ErrOverloaded at once. The default is 100,000.
	MaxPending int

	// Replicas is how many replicas must confirm a write that has to survive a
	// failover. The default is all that are connected, as any may be promoted.
	// One that falls two seconds behind is left out, with a warning to Logger,
	// until it catches up. A number given here is never lowered: writes fail
	// instead. NoReplicas never waits.
	Replicas int

	// Logger receives outages, rebuilds and other rare events. The default is slog.Default().
	Logger *slog.Logger

	// OnOperation, for tracing, runs when a method of a feature is called, and the function
	// that it returns when the method does, after all its retries and waits. The method works
	// with the returned context. op is a name such as "sale.confirm". subject is the sale, the
	// script, the counter or a limiter's first rule, and never a buyer, a key or a lock's name.
	// err is the method's, or limit.ErrLimited for a take that is not allowed. Within a sale's
	// method, its wait for SQL is the operation "ledger.wait". Package stockadeotel sets this.
	OnOperation func(ctx context.Context, op, subject string) (_ context.Context, done func(err error))

	// OnCall, for tracing, runs when a request to Redis is queued, and the
	// function that it returns when the request ends. op is a name such as
	// "sale.order". A refusal is an answer, so err is nil for it.
	OnCall func(ctx context.Context, op string) (done func(err error))

	// OnBatch, for metrics, runs after each script call, which carried calls
	// requests. It must be quick and safe for concurrent use.
	OnBatch func(op string, calls int, took time.Duration, err error)
}

// NoReplicas is the Config.Replicas that never waits for one.
const NoReplicas = -1

// Client batches the calls of all features that are built on it. It is safe for concurrent use.
type Client engine.Engine

// New returns a Client on a *redis.Client (standalone or Sentinel) or a
// *redis.ClusterClient, which stays yours to close. It does not contact Redis.
func New(rdb redis.UniversalClient, config Config) (*Client, error) {
	e, err := engine.New(rdb, engine.Config(config))
	return (*Client)(e), err
}

// Close stops the features that are built on the client, and waits for the
// calls in progress or for ctx. Later calls get ErrClosed.
func (c *Client) Close(ctx context.Context) error {
	return (*engine.Engine)(c).Close(ctx)
}
