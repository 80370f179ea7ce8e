package engine

import (
	"context"
	"errors"
	"time"
)

// DefaultTimeout is the default of Config.Timeout.
const DefaultTimeout = 5 * time.Second

// The engine's waits, as parts of Config.Timeout.
func (e *Engine) socketTimeout() time.Duration  { return e.config.Timeout * 2 / 5 }
func (e *Engine) connectTimeout() time.Duration { return e.config.Timeout / 5 }
func (e *Engine) replicaTimeout() time.Duration { return e.config.Timeout / 5 }
func (e *Engine) attemptLife() time.Duration    { return e.config.Timeout / 10 }

// whileConnecting returns the context for one round trip. go-redis dials five
// times for five seconds each, and only a context ends the wait for that. The
// dial goes on, so a slow one serves a later attempt. The context has no
// deadline, because ContextTimeoutEnabled would apply that to the reply as well.
func (e *Engine) whileConnecting() (ctx context.Context, release func() bool) {
	ctx, cancel := context.WithCancel(context.Background())
	return ctx, time.AfterFunc(e.connectTimeout(), cancel).Stop
}

// nameConnectTimeout keeps the end of whileConnecting from passing for the end of a caller's context.
func (e *Engine) nameConnectTimeout(err error) error {
	if errors.Is(err, context.Canceled) {
		return noAnswer(e.connectTimeout())
	}
	return err
}

// noAnswer is the error for a wait of this length.
type noAnswer time.Duration //nolint:errname // It reads as what happened.

func (d noAnswer) Error() string { return "no answer from Redis within " + time.Duration(d).String() }

// AwaitWithin is Await with a time limit, past which the error is not a context's.
func AwaitWithin[T any](ctx context.Context, limit time.Duration, call func(context.Context) (T, error)) (T, error) {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(limit, cancel).Stop()
	value, err := Await(limited, func() (T, error) { return call(limited) })
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = noAnswer(limit)
	}
	return value, err
}
