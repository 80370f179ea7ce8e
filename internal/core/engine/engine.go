// Package engine merges concurrent calls into few script calls, sends them to
// the right primary, and alone decides what may be sent again.
//
// A feature gets the engine with (*engine.Engine)(client), describes each of
// its scripts as an Op, and calls it through a Batcher.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/core/workers"
)

// Config is documented as stockade.Config.
type Config struct {
	Prefix      string
	Timeout     time.Duration
	MaxPending  int
	Replicas    int
	Logger      *slog.Logger
	OnOperation func(ctx context.Context, op, subject string) (_ context.Context, done func(err error))
	OnCall      func(ctx context.Context, op string) (done func(err error))
	OnBatch     func(op string, calls int, took time.Duration, err error)
}

// Engine is the state behind a stockade.Client.
type Engine struct {
	config  Config
	rdb     redis.UniversalClient
	cluster *redis.ClusterClient // nil unless on Cluster
	only    *node                // nil on Cluster
	nodes   sync.Map             // *redis.Client to *node, on Cluster

	readsReplicas bool // the Cluster client sends READONLY on its connections

	slotted       atomic.Bool
	topologyKnown atomic.Bool
	hasWritten    atomic.Bool
	refreshing    atomic.Pointer[chan struct{}]
	testClock     func() time.Time

	gate    *Gate // of calls
	flights *Gate
	workers *workers.Pool
	life    context.Context
	endLife context.CancelFunc

	closeMu     sync.Mutex
	onClockJump []func(context.Context) // guarded by closeMu too
	onClose     []func(context.Context) error
}

// New checks config and fills in its defaults. It does not contact Redis.
func New(rdb redis.UniversalClient, config Config) (*Engine, error) {
	config.Prefix = cmp.Or(config.Prefix, "stockade:")
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.MaxPending = cmp.Or(config.MaxPending, 100_000)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if err := CheckName("the prefix", config.Prefix, 128); err != nil {
		return nil, err
	}
	switch {
	case rdb == nil, rdb == (*redis.Client)(nil), rdb == (*redis.ClusterClient)(nil):
		return nil, Invalidf("the Redis client is nil")
	case strings.ContainsAny(config.Prefix, "{}"):
		return nil, Invalidf("the prefix %q contains a brace, which would break Cluster hash tags", config.Prefix)
	case config.Timeout < 100*time.Millisecond:
		return nil, Invalidf("Timeout is %v; the least is 100ms (use a context for a shorter wait)", config.Timeout)
	case config.MaxPending < 0:
		return nil, Invalidf("MaxPending is negative")
	}

	e := &Engine{config: config, rdb: rdb, gate: NewGate(config.MaxPending), flights: NewGate(math.MaxInt)}
	switch client := rdb.(type) {
	case *redis.Client:
		e.only = e.newNode(client)
	case *redis.ClusterClient:
		e.cluster = client
		e.readsReplicas = client.Options().ReadOnly && client.Options().ClusterSlots == nil
		e.slotted.Store(true)
	default:
		return nil, Invalidf("a %T cannot keep each key on one primary; use a *redis.Client (standalone or Sentinel) or a *redis.ClusterClient", rdb)
	}
	e.life, e.endLife = context.WithCancel(context.Background())
	e.workers = workers.New(e.life, math.MaxInt) // each lane bounds its own
	return e, nil
}

// Config returns the configuration with its defaults filled in.
func (e *Engine) Config() Config { return e.config }

// Redis returns the caller's client, for subscriptions and plain reads.
func (e *Engine) Redis() redis.UniversalClient { return e.rdb }

// Slotted reports whether the keys of one script call must share a slot: on
// Cluster, and behind a proxy once it has answered CROSSSLOT.
func (e *Engine) Slotted() bool { return e.slotted.Load() }

// SetTestClock makes scripts see now() as the time. Call it before any batch.
// Expiry of keys still follows the server's clock.
func (e *Engine) SetTestClock(now func() time.Time) { e.testClock = now }

// OnClockJump registers what a feature must do at once when a test has moved Redis's clock forward.
func (e *Engine) OnClockJump(catchUp func(context.Context)) {
	e.closeMu.Lock()
	defer e.closeMu.Unlock()
	e.onClockJump = append(e.onClockJump, catchUp)
}

// ClockJumped returns when the features have caught up.
func (e *Engine) ClockJumped(ctx context.Context) {
	e.closeMu.Lock()
	defer e.closeMu.Unlock()
	for _, catchUp := range e.onClockJump {
		catchUp(ctx)
	}
}

// OnClose registers a feature's shutdown. It runs while calls are still accepted.
func (e *Engine) OnClose(stop func(context.Context) error) {
	e.closeMu.Lock()
	defer e.closeMu.Unlock()
	e.onClose = append(e.onClose, stop)
}

// Close stops the features, newest first, and waits for the calls in progress.
func (e *Engine) Close(ctx context.Context) error {
	e.closeMu.Lock()
	defer e.closeMu.Unlock()
	defer e.endLife()
	var errs []error
	for _, stop := range slices.Backward(e.onClose) {
		errs = append(errs, stop(ctx))
	}
	e.onClose = nil
	// A batch may still be on the wire after its callers have left.
	return errors.Join(append(errs, e.gate.Close(ctx), e.flights.Close(ctx))...)
}

// Sleep waits for d, or returns the context's error.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Await returns what a plain go-redis call returns, or the context's error as
// soon as it ends: go-redis ignores contexts on the socket by default.
func Await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
		done        = make(chan struct{})
	)
	go func() {
		defer close(done)
		value, err = call()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
