// Package coalesce merges concurrent calls to the database into one, as the engine does for Redis.
package coalesce

import (
	"context"
	"sync"
	"time"
)

const (
	// A flight that has taken this long may be waiting for one row's lock, so it no longer holds back the others.
	slowFlight = 100 * time.Millisecond
	maxFlights = 4
)

// Group runs one batch at a time. A lone call leaves at once, and those that arrive meanwhile form the next batch.
type Group[Req, Res any] struct {
	capacity int
	run      func([]Req) ([]Res, error)

	mu       sync.Mutex
	waiting  []*batch[Req, Res]
	flights  int
	lastLeft time.Time
	watching bool // a timer is set to call watch
}

type batch[Req, Res any] struct {
	reqs    []Req
	weight  int
	done    chan struct{}
	results []Res
	err     error
}

// New returns a Group whose batches weigh up to capacity. run returns a result for each request, and must end by itself.
func New[Req, Res any](capacity int, run func([]Req) ([]Res, error)) *Group[Req, Res] {
	return &Group[Req, Res]{capacity: capacity, run: run}
}

// Do returns the result of req, or the error of ctx as soon as that ends.
func (g *Group[Req, Res]) Do(ctx context.Context, req Req, weight int) (result Res, err error) {
	b, index, flies := g.join(req, weight)
	if flies {
		go g.flyUntilEmpty()
	}
	select {
	case <-b.done:
		return b.result(index)
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

// DoToEnd is Do for a caller that waits whatever happens. It can then run the batch itself, which saves two hand-overs.
func (g *Group[Req, Res]) DoToEnd(req Req, weight int) (Res, error) {
	b, index, flies := g.join(req, weight)
	if flies && g.flyOnce() {
		go g.flyUntilEmpty()
	}
	<-b.done
	return b.result(index)
}

func (b *batch[Req, Res]) result(index int) (result Res, err error) {
	if b.err != nil {
		return result, b.err
	}
	return b.results[index], nil
}

// join adds req to a batch, and reports whether the caller must start a flight.
func (g *Group[Req, Res]) join(req Req, weight int) (b *batch[Req, Res], index int, flies bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := len(g.waiting) - 1; last >= 0 && g.waiting[last].weight+weight <= g.capacity {
		b = g.waiting[last]
	} else {
		b = &batch[Req, Res]{done: make(chan struct{})}
		g.waiting = append(g.waiting, b)
	}
	b.reqs, b.weight = append(b.reqs, req), b.weight+weight
	return b, len(b.reqs) - 1, g.takeOff()
}

// takeOff reports whether the caller must start a flight for those who wait. Any who are
// left behind are looked at again when the last flight turns slow. It needs g.mu.
func (g *Group[Req, Res]) takeOff() bool {
	flies := g.flights == 0 || g.flights < maxFlights && time.Since(g.lastLeft) >= slowFlight
	if flies {
		g.flights++
		g.lastLeft = time.Now()
	}
	leavesSomeBehind := !flies || len(g.waiting) > 1
	if leavesSomeBehind && g.flights < maxFlights && !g.watching {
		g.watching = true
		time.AfterFunc(slowFlight-time.Since(g.lastLeft), g.watch)
	}
	return flies
}

func (g *Group[Req, Res]) watch() {
	g.mu.Lock()
	g.watching = false
	flies := len(g.waiting) > 0 && g.takeOff()
	g.mu.Unlock()
	if flies {
		g.flyUntilEmpty()
	}
}

func (g *Group[Req, Res]) flyUntilEmpty() {
	for more := true; more; {
		more = g.flyOnce()
	}
}

// flyOnce runs the first batch, if there is one. It ends the flight unless more wait, which it reports.
func (g *Group[Req, Res]) flyOnce() (more bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting) > 0 {
		b := g.waiting[0]
		g.waiting, g.lastLeft = g.waiting[1:], time.Now()
		g.mu.Unlock()
		b.results, b.err = g.run(b.reqs)
		close(b.done)
		g.mu.Lock()
	}
	if len(g.waiting) == 0 {
		g.flights--
	}
	return len(g.waiting) > 0
}
