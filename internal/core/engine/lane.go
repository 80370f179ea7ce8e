package engine

import (
	"context"
	"math/bits"
	"runtime"
	"sync"
	"time"
)

const (
	// With two flights, one is encoded or decoded while Redis runs the other.
	usualFlights = 2
	// Full batches may use more, which fills a slow link.
	maxFlights = 4
	// Much of a round trip's cost is fixed, so fewer requests than this gain more
	// from sharing the next flight than from leaving at once.
	worthOwnFlight = 32
	// A yield takes under a microsecond if nothing else can run.
	maxYields = 3
	// A flight that has been out this long may be stuck, and nobody waits for it.
	overdue = 10 * time.Millisecond
)

// lane is the queue of one Op for one primary, so a slow primary delays only its own keys.
type lane[Req, Res any] struct {
	batcher *Batcher[Req, Res]
	drain   func() // l.flyUntilEmpty, bound once

	mu         sync.Mutex
	waiting    []*batch[Req, Res]
	open       map[batchKey]*batch[Req, Res] // the waiting batches that have room
	newest     *batch[Req, Res]              // usually spares a look in open
	weight     int                           // of all that wait
	requests   int                           // likewise
	expected   int                           // how many will wait, if the callers of the last flight all return
	flights    int
	flying     int     // the requests of all flights
	tookOff    instant // when the last flight left
	lastFlight int     // its number of requests
	lastBatch  int     // likewise
	inTheAir   int     // the requests of all flights, just after it left
}

// batchKey is equal for requests that may share a script call.
type batchKey struct {
	node   *node
	group  string
	slot   int
	asking bool
	resent bool
	// A batch is void at its earliest deadline, so callers with little time left travel with their like.
	urgency int
	late    bool // kept from newcomers, whose short deadlines could make them late again
}

// batch is the requests of one script call.
type batch[Req, Res any] struct {
	key        batchKey
	reqs       []Req
	sent       []Req // those that were not withdrawn; Decode sees what Encode did to them
	weight     int
	withdrawn  map[int]bool
	taken      bool
	replicate  bool
	sendSource bool
	lateCount  int
	created    instant
	deadline   time.Time // the earliest of its callers', if any has one

	done    chan struct{} // closed when failed or results is set
	results []Res
	failed  *failure
}

func newLane[Req, Res any](b *Batcher[Req, Res]) *lane[Req, Res] {
	l := &lane[Req, Res]{batcher: b, open: map[batchKey]*batch[Req, Res]{}}
	l.drain = l.flyUntilEmpty
	return l
}

// join adds req to a batch, and sees to it that the batch will be sent.
func (l *lane[Req, Res]) join(ctx context.Context, target *node, call *Call, next *attempt, req Req) (*batch[Req, Res], int) {
	e, capacity := l.batcher.engine, l.batcher.op.Capacity
	key := batchKey{node: target, group: call.Group, asking: next.asking, resent: next.mayHaveRun, late: next.lateCount > 0}
	if e.Slotted() {
		key.slot = Slot(call.Key)
	}
	weight, alone := max(call.Weight, 1), call.Alone || next.alone
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline {
		if left := time.Until(deadline); left < e.attemptLife() {
			key.urgency = 1 + bits.Len64(uint64(max(left.Milliseconds(), 0)))
		}
	}

	l.mu.Lock()
	b := l.newest
	if alone {
		b = nil
	} else if b == nil || b.taken || b.key != key {
		b = l.open[key]
	}
	if b == nil || b.weight+weight > capacity {
		b = &batch[Req, Res]{key: key, created: now(), done: make(chan struct{})}
		l.waiting = append(l.waiting, b)
		if !alone {
			b.reqs = make([]Req, 0, l.lastBatch)
			l.open[key], l.newest = b, b
		}
	}
	index := len(b.reqs)
	b.reqs = append(b.reqs, req)
	b.weight += weight
	b.replicate = b.replicate || call.Replicate
	b.sendSource = b.sendSource || next.sendSource
	b.lateCount = max(b.lateCount, next.lateCount)
	if hasDeadline && (b.deadline.IsZero() || deadline.Before(b.deadline)) {
		b.deadline = deadline
	}
	l.weight += weight
	l.requests++

	if !l.mayFly(l.flights) {
		l.mu.Unlock()
		return b, index
	}
	l.flights++
	// A lone caller that cannot be cancelled sends for itself, and saves two hand-overs.
	if l.flights > 1 || l.lastFlight > 1 || ctx.Done() != nil {
		l.mu.Unlock()
		e.workers.Go(l.drain)
		return b, index
	}
	l.flyOnce()
	more := l.keepFlying()
	l.mu.Unlock()
	if more {
		e.workers.Go(l.drain)
	}
	return b, index
}

// mayFly reports whether what is waiting deserves a flight beside the others.
func (l *lane[Req, Res]) mayFly(others int) bool {
	switch {
	case len(l.waiting) == 0 || others >= maxFlights:
		return false
	case others == 0 || l.weight >= l.batcher.op.Capacity:
		return true
	case others >= usualFlights:
		return false
	}
	// Beside a flight of one request, traffic is too thin for waiting to gather a batch.
	return l.flying == 1 || l.requests >= worthOwnFlight || l.flying > 0 && now()-l.tookOff > overdue
}

// keepFlying ends the current flight unless it has more to do.
func (l *lane[Req, Res]) keepFlying() bool {
	if l.mayFly(l.flights - 1) {
		return true
	}
	l.flights--
	return false
}

func (l *lane[Req, Res]) expectsMore() bool {
	return l.inTheAir > 1 && l.requests < max(l.expected, 2) && l.weight < l.batcher.op.Capacity
}

func (l *lane[Req, Res]) flyUntilEmpty() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		// Let the callers that were just answered join, rather than send the first alone.
		for yields := 0; yields < maxYields && l.expectsMore(); yields++ {
			l.mu.Unlock()
			runtime.Gosched()
			l.mu.Lock()
		}
		if !l.keepFlying() {
			return
		}
		l.flyOnce()
	}
}

// flyOnce sends what fits in one pipeline. It holds l.mu, except while sending.
func (l *lane[Req, Res]) flyOnce() {
	flight := l.take(l.batcher.op.Capacity)
	requests := l.lastFlight
	l.flying, l.tookOff = l.flying+requests, now()
	l.inTheAir = l.flying
	l.mu.Unlock()
	outage := l.batcher.send(flight)
	l.mu.Lock()
	l.flying, l.expected = l.flying-requests, l.requests+requests
	if outage == nil {
		return
	}
	// Those behind would each wait out the same timeout in turn.
	for len(l.waiting) > 0 {
		finishAll(l.take(l.weight), &failure{cause: outage.cause, remedy: retryLater, since: outage.since})
	}
}

// take removes batches for one node from the front of the queue, up to a total weight.
func (l *lane[Req, Res]) take(room int) []*batch[Req, Res] {
	count, requests := 0, 0
	for _, b := range l.waiting {
		if count > 0 && (b.weight > room || b.key.node != l.waiting[0].key.node) {
			break
		}
		count++
		requests += len(b.reqs)
		room -= b.weight
		l.weight -= b.weight
		b.taken = true
		if l.open[b.key] == b {
			delete(l.open, b.key)
		}
	}
	flight := l.waiting[:count:count]
	if l.waiting = l.waiting[count:]; len(l.waiting) == 0 {
		l.waiting = nil
	}
	l.requests -= requests
	l.lastFlight, l.lastBatch = requests, requests/count
	return flight
}

// withdraw takes a request back, unless it is already on its way.
func (l *lane[Req, Res]) withdraw(b *batch[Req, Res], index int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if b.taken {
		return false
	}
	if b.withdrawn == nil {
		b.withdrawn = map[int]bool{}
	}
	b.withdrawn[index] = true
	return true
}

// wanted returns the requests whose callers still wait.
func (b *batch[Req, Res]) wanted() []Req {
	if b.withdrawn == nil {
		return b.reqs
	}
	var reqs []Req
	for i, req := range b.reqs {
		if !b.withdrawn[i] {
			reqs = append(reqs, req)
		}
	}
	return reqs
}

// setResults puts the results of the wanted requests at their callers' indexes.
func (b *batch[Req, Res]) setResults(results []Res) {
	if b.withdrawn == nil {
		b.results = results
		return
	}
	b.results = make([]Res, len(b.reqs))
	for i := range b.reqs {
		if !b.withdrawn[i] {
			b.results[i], results = results[0], results[1:]
		}
	}
}

// finish wakes the callers; failed is nil when there are results.
func (b *batch[Req, Res]) finish(failed *failure) {
	b.failed = failed
	close(b.done)
}
