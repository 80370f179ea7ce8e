package coalesce

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// database doubles numbers, one batch for each value that is sent to release.
type database struct {
	*Group[int, int]
	t       *testing.T
	release chan error

	mu      sync.Mutex
	batches [][]int
}

func inBubble(t *testing.T, capacity int, test func(*database)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d := &database{t: t, release: make(chan error)}
		d.Group = New(capacity, d.run)
		test(d)
		close(d.release)
	})
}

func (d *database) run(reqs []int) (results []int, err error) {
	d.mu.Lock()
	d.batches = append(d.batches, reqs)
	d.mu.Unlock()
	for _, req := range reqs {
		results = append(results, 2*req)
	}
	return results, <-d.release
}

// call starts a call that weighs as much as its number, and returns when that is waiting. Odd and even ones take the two ways in.
func (d *database) call(req int, wantErr error) {
	go func() {
		do := d.DoToEnd
		if req%2 == 0 {
			do = func(req, weight int) (int, error) { return d.Do(context.Background(), req, weight) }
		}
		if got, err := do(req, req); !errors.Is(err, wantErr) || err == nil && got != 2*req {
			d.t.Errorf("%d gave %d, %v", req, got, err)
		}
	}()
	synctest.Wait()
}

// finish ends so many batches, and checks all that have left.
func (d *database) finish(count int, err error, want ...[]int) {
	d.t.Helper()
	for range count {
		d.release <- err
	}
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !reflect.DeepEqual(d.batches, want) {
		d.t.Errorf("the batches are %v, want %v", d.batches, want)
	}
}

func TestCallsThatArriveMeanwhileShareABatchUpToItsCapacity(t *testing.T) {
	inBubble(t, 9, func(d *database) {
		for _, req := range []int{1, 2, 3, 4, 5, 20} {
			d.call(req, nil)
		}
		d.finish(0, nil, []int{1})
		d.finish(4, nil, []int{1}, []int{2, 3, 4}, []int{5}, []int{20})
		d.call(6, nil)
		d.finish(1, nil, []int{1}, []int{2, 3, 4}, []int{5}, []int{20}, []int{6})
	})
}

func TestAnErrorFailsItsBatchAlone(t *testing.T) {
	inBubble(t, 9, func(d *database) {
		failure := errors.New("deadlock")
		d.call(2, failure)
		d.call(3, nil)
		d.finish(1, failure, []int{2}, []int{3})
	})
}

func TestACallerThatGivesUpLeavesItsBatchRunning(t *testing.T) {
	inBubble(t, 9, func(d *database) {
		d.call(1, nil)
		ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
		defer cancel()
		if _, err := d.Do(ctx, 2, 2); !errors.Is(err, context.DeadlineExceeded) {
			d.t.Errorf("got %v", err)
		}
		d.call(3, nil)
		d.finish(2, nil, []int{1}, []int{2, 3})
	})
}

func TestASlowBatchHoldsNobodyBackUpToALimit(t *testing.T) {
	inBubble(t, 99, func(d *database) {
		for req := 1; req <= maxFlights+2; req++ {
			d.call(req, nil)
			time.Sleep(2 * slowFlight)
		}
		d.finish(0, nil, []int{1}, []int{2}, []int{3}, []int{4})
		d.finish(1, nil, []int{1}, []int{2}, []int{3}, []int{4}, []int{5, 6})
	})
}

func TestACallThatWaitsBehindASlowBatchLeavesWithoutAnotherCall(t *testing.T) {
	inBubble(t, 9, func(d *database) {
		d.call(1, nil)
		d.call(2, nil)
		time.Sleep(2 * slowFlight)
		d.finish(0, nil, []int{1}, []int{2})
	})
}
