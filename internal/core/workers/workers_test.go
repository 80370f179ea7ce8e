package workers

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestEveryTaskStartsAndFewGoroutinesStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		pool := New(ctx, 3)
		burst := func(wantIdle int64) {
			t.Helper()
			var started atomic.Int64
			finish := make(chan struct{})
			for range 10 {
				pool.Go(func() { started.Add(1); <-finish })
			}
			if synctest.Wait(); started.Load() != 10 || pool.idle.Load() != 0 {
				t.Errorf("%d tasks have started, and %d goroutines are idle beside them", started.Load(), pool.idle.Load())
			}
			close(finish)
			if synctest.Wait(); pool.idle.Load() != wantIdle {
				t.Errorf("%d goroutines are idle, want %d", pool.idle.Load(), wantIdle)
			}
		}
		burst(3)
		burst(3)
		stop()
		burst(0)
	})
}
