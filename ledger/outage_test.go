package ledger_test

import (
	"context"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/internal/ledgerdsn"
	"github.com/stockade-go/stockade/internal/redistest"
	"github.com/stockade-go/stockade/internal/sqltest"
	"github.com/stockade-go/stockade/ledger"
)

// eachServer gives test one ledger twice: directly, and through a proxy.
func eachServer(t *testing.T, test func(t *testing.T, direct, far *fixture, proxy *redistest.Proxy)) {
	t.Parallel()
	for name, newDSN := range map[string]func(sqltest.TB) string{"postgres": sqltest.NewPostgres, "mysql": sqltest.NewMySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dsn := newDSN(t)
			proxy := redistest.StartProxy(t, sqltest.Addr(dsn))
			test(t, newFixture(t, dsn, ledger.Config{}), newFixture(t, sqltest.WithAddr(dsn, proxy.Addr), ledger.Config{}), proxy)
		})
	}
}

func brief(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestCallsEndWithTheirContextWhenTheServerHangs(t *testing.T) {
	eachServer(t, func(t *testing.T, _, far *fixture, proxy *redistest.Proxy) {
		proxy.Blackhole()
		_, commitErr := far.Commit(brief(t), far.shard, next(changes{}))
		_, cursorErr := far.Cursor(brief(t), far.shard)
		_, _, ordersErr := far.Orders(brief(t), far.shard, 0, 1)
		_, openErr := ledgerdsn.Open(brief(t), far.dsn, ledger.Config{})
		for _, err := range []error{commitErr, cursorErr, ordersErr, openErr, far.ledger.Ping(brief(t))} {
			wantError(t, err, context.DeadlineExceeded)
		}
		wantError(t, openErr, stockade.ErrUnavailable)
		proxy.Heal()
		far.commit(changes{})
	})
}

func TestACommitWhoseReplyIsLate(t *testing.T) {
	eachServer(t, func(t *testing.T, direct, far *fixture, proxy *redistest.Proxy) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := far.Commit(ctx, far.shard, func(cursor journal.Cursor) (*changes, error) {
			for _, command := range []string{"COMMIT", "commit\x00"} {
				ran := proxy.DelayReply(command).Ran()
				go func() {
					select {
					case <-ran:
						cancel()
					case <-ctx.Done():
					}
				}()
			}
			return next(changes{})(cursor)
		})
		wantError(t, err, context.Canceled)
		equal(t, direct.cursor().Seq, 1)
	})
}

func TestDroppedConnectionsAreReplaced(t *testing.T) {
	eachServer(t, func(t *testing.T, _, far *fixture, proxy *redistest.Proxy) {
		proxy.Cut()
		wantError(t, far.ledger.Ping(t.Context()), stockade.ErrUnavailable)
		proxy.Heal()
		far.commit(changes{})
		check(t, far.ledger.Ping(t.Context()))
	})
}

// It starts no subtests, so that both servers' timeouts run at the same time.
func TestAPausedProcessLosesTheCursorsLock(t *testing.T) {
	t.Parallel()
	fixtures := []*fixture{newFixture(t, sqltest.NewPostgres(t), ledger.Config{}), newFixture(t, sqltest.NewMySQL(t), ledger.Config{})}
	together(t, len(fixtures), func(i int) (overtaking error) {
		f := fixtures[i]
		_, err := f.Commit(t.Context(), f.shard, func(journal.Cursor) (*changes, error) {
			overtaking = f.try(changes{})
			return &changes{}, nil
		})
		if err == nil {
			t.Error("the paused commit succeeded")
		}
		return overtaking
	})
	for _, f := range fixtures {
		equal(t, f.cursor().Seq, 1)
	}
}

func TestWaitingForTheCursorEndsWithTheContext(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		other := newFixture(t, f.dsn, ledger.Config{})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := f.Commit(ctx, f.shard, func(cursor journal.Cursor) (*changes, error) {
			_, err := other.Commit(brief(t), f.shard, next(changes{}))
			wantError(t, err, context.DeadlineExceeded)
			cancel()
			return next(created(order("ann", "1")))(cursor)
		})
		wantError(t, err, context.Canceled)
		other.commit(changes{})
		f.commit(changes{})
		equal(t, f.cursor().Seq, 2)
		equal(t, len(f.allOrders(9)), 0)
	})
}

func TestALongReadDoesNotBlockCommits(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.commit(created(order("ann", "1"), order("bob", "1")))
		export, err := sqltest.Open(t, f.dsn).Query("SELECT buyer FROM stockade_orders")
		check(t, err)
		defer export.Close()
		equal(t, export.Next(), true)
		f.commit(changed(order("ann", "1")))
		check(t, export.Err())
	})
}
