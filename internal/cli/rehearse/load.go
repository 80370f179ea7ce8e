package rehearse

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/internal/core/engine"
)

// load is the traffic of a rehearsal, and what came of it.
type load struct {
	*rehearsal
	began time.Time
	took  time.Duration
	turns atomic.Int64 // how many checkouts the callers have asked to begin

	mu              sync.Mutex
	finished        shoptraffic.Totals
	orders, settles []time.Duration // of the finished checkouts
	unfinished      int64
	failures        map[string]int64
}

// load returns when the checkouts that began within the duration have ended, or when ctx has.
func (r *rehearsal) load(ctx context.Context) *load {
	l := &load{rehearsal: r, began: time.Now(), finished: shoptraffic.NewTotals(), failures: map[string]int64{}}
	var callers, reporter sync.WaitGroup
	for i := range r.Callers {
		callers.Go(func() {
			for stream := r.shop.Stream(i); ; {
				due, goesOn := l.awaitTurn(ctx)
				if !goesOn {
					return
				}
				l.checkOut(ctx, stream.Next(), due)
			}
		})
	}
	reporting, stopReporting := context.WithCancel(ctx)
	reporter.Go(func() { l.reportProgress(reporting) })
	callers.Wait()
	l.took = time.Since(l.began)
	stopReporting()
	reporter.Wait()
	return l
}

// awaitTurn returns when the next checkout was due. At a set rate that can be long ago,
// and the delay counts as latency: buyers do not stop coming because the server is slow.
func (l *load) awaitTurn(ctx context.Context) (due time.Time, goesOn bool) {
	turn, end := l.turns.Add(1)-1, l.began.Add(l.Duration)
	if due = time.Now(); !due.Before(end) || turn >= int64(l.MaxCheckouts) {
		return due, false
	}
	if l.Rate > 0 {
		due = l.began.Add(time.Duration(turn) * time.Second / time.Duration(l.Rate))
	}
	return due, due.Before(end) && engine.Sleep(ctx, time.Until(due)) == nil
}

func (l *load) checkOut(ctx context.Context, checkout shoptraffic.Checkout, due time.Time) {
	err := l.api.repeat(ctx, request{method: http.MethodPost, path: "/orders", body: checkout.Request}, l.countFailure)
	heldAt := time.Now()
	if err == nil {
		settle := request{method: http.MethodPost, path: "/orders/confirm", body: map[string]string{"buyer": checkout.Buyer, "id": checkout.ID}}
		if checkout.Cancels {
			settle.path = "/orders/cancel"
		}
		err = l.api.repeat(ctx, settle, l.countFailure)
	}
	settledAt := time.Now()

	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.unfinished++
		return
	}
	l.finished.Add(checkout)
	l.orders, l.settles = append(l.orders, heldAt.Sub(due)), append(l.settles, settledAt.Sub(heldAt))
}

func (l *load) countFailure(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures[codeOf(err)]++
}

func (l *load) reportProgress(ctx context.Context) {
	for now := (Progress{Stage: Loading}); ; {
		l.progress(now)
		now.Seconds++
		if engine.Sleep(ctx, time.Until(l.began.Add(time.Duration(now.Seconds)*time.Second))) != nil {
			return
		}
		l.mu.Lock()
		finished := int64(len(l.orders))
		now.Checkouts, now.LastSecond, now.FailedCalls = finished, finished-now.Checkouts, 0
		for _, count := range l.failures {
			now.FailedCalls += count
		}
		l.mu.Unlock()
	}
}
