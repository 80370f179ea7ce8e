// Package workers reuses goroutines. A new goroutine grows its stack several times on its
// way through go-redis or a JSON codec, which is a measurable part of a small call.
package workers

import (
	"context"
	"sync/atomic"
)

// A Pool starts every task at once: it bounds only the goroutines that are idle.
type Pool struct {
	tasks   chan func()
	idle    atomic.Int64
	maxIdle int64
	stopped <-chan struct{}
}

// New returns a pool that keeps up to maxIdle goroutines until ctx ends. It still runs tasks after that.
func New(ctx context.Context, maxIdle int) *Pool {
	return &Pool{tasks: make(chan func()), maxIdle: int64(maxIdle), stopped: ctx.Done()}
}

// Go runs task on an idle goroutine, or on a new one.
func (p *Pool) Go(task func()) {
	select {
	case p.tasks <- task:
	default:
		go p.work(task)
	}
}

func (p *Pool) work(task func()) {
	for task != nil {
		task()
		task = p.awaitTask()
	}
}

// awaitTask returns nil if the goroutine is not needed.
func (p *Pool) awaitTask() func() {
	defer p.idle.Add(-1)
	if p.idle.Add(1) > p.maxIdle {
		return nil
	}
	select {
	case task := <-p.tasks:
		return task
	case <-p.stopped:
		return nil
	}
}
