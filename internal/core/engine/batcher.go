package engine

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// Batcher runs one Op for many callers. It is safe for concurrent use.
type Batcher[Req, Res any] struct {
	engine *Engine
	op     Op[Req, Res]
	only   *lane[Req, Res] // nil on Cluster
	lanes  sync.Map        // address to *lane, on Cluster

	lastArgCount atomic.Int64 // sizes the next command
}

// NewBatcher returns a Batcher for op.
func NewBatcher[Req, Res any](e *Engine, op Op[Req, Res]) *Batcher[Req, Res] {
	b := &Batcher[Req, Res]{engine: e, op: op}
	if e.only != nil {
		b.only = newLane(b)
	}
	return b
}

// Do sends req, with whatever else is waiting, and returns its result.
//
// An error that matches ErrOutcomeUnknown means that the request may have run.
// A plain script's own failure is a *ScriptError. After any other error,
// including the bare error of ctx, it has not run.
func (b *Batcher[Req, Res]) Do(ctx context.Context, call Call, req Req) (result Res, err error) {
	e := b.engine
	if e.config.OnCall != nil {
		done := e.config.OnCall(ctx, b.op.Name)
		defer func() { done(err) }()
	}
	if err := e.gate.Enter(); err != nil {
		return result, err
	}
	defer e.gate.Leave()

	var next attempt
	for {
		var failed *failure
		if result, failed = b.try(ctx, &call, &next, req); failed == nil {
			return result, nil
		}
		if err := next.plan(ctx, e, &call, failed); err != nil {
			return result, err
		}
	}
}

// try makes one attempt.
func (b *Batcher[Req, Res]) try(ctx context.Context, call *Call, next *attempt, req Req) (result Res, failed *failure) {
	if err := ctx.Err(); err != nil {
		return result, &failure{cause: err}
	}
	target := next.redirected
	if target == nil {
		var err error
		if target, err = b.engine.nodeFor(ctx, call.Key); err != nil {
			failed = classify(err, false, nil)
			if silence, waited := errors.AsType[noAnswer](err); waited {
				failed.since = now() - time.Duration(silence)
			}
			return result, failed
		}
	}

	if call.Replicate {
		if err := target.waitRefusal(); err != nil {
			return result, &failure{cause: err}
		}
	}
	if call.Effect != ReadOnly && !b.engine.hasWritten.Load() {
		b.engine.hasWritten.Store(true)
	}
	queue := b.laneFor(target)
	joined, index := queue.join(ctx, target, call, next, req)
	if ended := ctx.Done(); ended == nil {
		<-joined.done
	} else {
		select {
		case <-joined.done:
		case <-ended:
			return result, &failure{cause: ctx.Err(), mayHaveRun: !queue.withdraw(joined, index)}
		}
	}
	if joined.failed != nil && (call.Replicate || !joined.failed.unreplicated) {
		return result, joined.failed
	}
	return joined.results[index], nil
}

func (b *Batcher[Req, Res]) laneFor(target *node) *lane[Req, Res] {
	if b.only != nil {
		return b.only
	}
	address := target.client.Options().Addr
	queue, ok := b.lanes.Load(address)
	if !ok {
		queue, _ = b.lanes.LoadOrStore(address, newLane(b))
	}
	return queue.(*lane[Req, Res])
}

// attempt is what a call has learnt from its failures so far.
type attempt struct {
	failures   int
	giveUpAt   instant
	mayHaveRun bool
	lateCount  int   // each lengthens the next attempt's life
	sendSource bool  // after NOSCRIPT
	alone      bool  // after TRYAGAIN, which a neighbour's key may have caused
	redirected *node // after MOVED or ASK; other nodes may give the old slot map for a while
	asking     bool
}

// plan prepares the attempt after a failure and waits for its time, or returns
// the call's error.
func (a *attempt) plan(ctx context.Context, e *Engine, call *Call, failed *failure) error {
	a.mayHaveRun = a.mayHaveRun || failed.mayHaveRun && call.Effect != ReadOnly
	if a.failures++; a.failures == 1 {
		a.giveUpAt = now() + e.config.Timeout
	}
	if failed.since > 0 {
		// In an outage that has outlasted the timeout, calls fail after one attempt.
		a.giveUpAt = min(a.giveUpAt, failed.since+e.config.Timeout)
	}

	a.redirected, a.asking = nil, false
	pause := Backoff(a.failures)
	switch failed.remedy {
	case giveUp:
		return a.finalError(ctx, failed.cause)
	case retryLater:
	case retryAlone:
		if a.alone && call.Divisible {
			return a.finalError(ctx, failed.cause)
		}
		a.alone = true
	case retryWithSource:
		a.sendSource, pause = true, 0
	case retryLonger:
		a.lateCount++
		pause = 0
	case retryBySlot:
		if a.failures > 8 || call.Divisible {
			return a.finalError(ctx, failed.cause)
		}
	case retryElsewhere, retryAsking:
		a.redirected = e.nodeAt(failed.address)
		a.asking = a.redirected != nil && failed.remedy == retryAsking
		if a.redirected != nil && (a.asking || a.failures == 1) {
			pause = 0
		}
	}
	if failed.mayHaveRun && call.Effect != ReadOnly {
		pause = max(pause, failed.voidAt-now())
	}
	if a.mayHaveRun && call.Effect == Once || now()+pause > a.giveUpAt {
		return a.finalError(ctx, failed.cause)
	}
	if err := Sleep(ctx, pause); err != nil {
		return a.finalError(ctx, err)
	}
	return nil
}

func (a *attempt) finalError(ctx context.Context, cause error) error {
	_, scriptFailed := cause.(*ScriptError) //nolint:errorlint // classify returns it bare.
	switch {
	case scriptFailed && !a.mayHaveRun:
		return cause
	case ctx.Err() != nil && a.mayHaveRun:
		return Unknown(ctx.Err())
	case ctx.Err() != nil:
		return ctx.Err()
	case a.mayHaveRun:
		return Unknown(cause)
	}
	return Unavailable(cause)
}

// Backoff doubles up to about 100 ms, which bounds the delay after a failover.
func Backoff(failures int) time.Duration {
	pause := time.Millisecond << min(failures, 7)
	return pause/2 + rand.N(pause/2)
}
