package engine

import (
	"context"
	"sync"
	"sync/atomic"
)

// Gate counts calls in progress, so that they can be bounded and drained.
type Gate struct {
	limit   int64
	inside  atomic.Int64
	closed  atomic.Bool
	drained chan struct{}
	drain   func()
}

// NewGate returns a gate that admits limit calls at once.
func NewGate(limit int) *Gate {
	g := &Gate{limit: int64(limit), drained: make(chan struct{})}
	g.drain = sync.OnceFunc(func() { close(g.drained) })
	return g
}

// Enter admits a call, which must Leave, or returns ErrClosed or ErrOverloaded.
func (g *Gate) Enter() error {
	inside := g.inside.Add(1)
	switch {
	case g.closed.Load():
		g.Leave()
		return ErrClosed
	case inside > g.limit:
		g.Leave()
		return ErrOverloaded
	}
	return nil
}

// Leave ends a call that Enter admitted.
func (g *Gate) Leave() {
	if g.inside.Add(-1) == 0 && g.closed.Load() {
		g.drain()
	}
}

// Close refuses new calls and waits for the admitted ones.
func (g *Gate) Close(ctx context.Context) error {
	g.inside.Add(1)
	g.closed.Store(true)
	g.Leave()
	select {
	case <-g.drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
