package backend

import (
	"context"
	"database/sql"
	"sync"
	"time"
)

// KeepAlive runs work, and meanwhile keeps the server from ending tx for its silence.
func KeepAlive(ctx context.Context, tx *sql.Tx, work func() error) error {
	var pinging sync.WaitGroup
	defer pinging.Wait()
	done := make(chan struct{})
	defer close(done)
	pinging.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(IdleTimeout / 4):
				_, _ = tx.ExecContext(ctx, "SELECT 1") // a failure shows in work's own statements
			}
		}
	})
	return work()
}
