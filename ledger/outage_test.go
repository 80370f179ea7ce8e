package ledger_test

import (
	"context"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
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
		_, commitErr := far.Commit(brief(t), []changes{far.after(journal.Cursor{}, changes{})})
		_, cursorErr := far.Cursors(brief(t), []journal.Shard{far.shard})
		_, _, ordersErr := far.Orders(brief(t), far.shard, journal.OrderQuery{Limit: 1})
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
		c := far.after(journal.Cursor{}, changes{Entries: []journal.Entry{entry(1)}})
		ran := proxy.DelayReply(entry(1).ID).Ran()
		go func() {
			<-ran
			for direct.cursor().Seq == 0 && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			cancel()
		}()
		_, err := far.Commit(ctx, []changes{c})
		wantError(t, err, context.Canceled)
		equal(t, direct.cursor().Seq, 1)
	})
}

func TestDroppedConnectionsAreReplaced(t *testing.T) {
	eachServer(t, func(t *testing.T, _, far *fixture, proxy *redistest.Proxy) {
		proxy.Cut()
		wantError(t, far.ledger.Ping(t.Context()), stockade.ErrUnavailable)
		proxy.Heal()
		equal(t, value(far.Commit(t.Context(), []changes{far.after(journal.Cursor{}, changes{})}))(t)[0].Done, true)
		check(t, far.ledger.Ping(t.Context()))
	})
}

// MySQL's commit has the cursor locked between its two round trips. PostgreSQL's has only one.
func TestAPausedProcessLosesTheCursorsLock(t *testing.T) {
	t.Parallel()
	direct := newFixture(t, sqltest.NewMySQL(t), ledger.Config{})
	proxy := redistest.StartProxy(t, sqltest.Addr(direct.dsn))
	paused := newFixture(t, sqltest.WithAddr(direct.dsn, proxy.Addr), ledger.Config{})
	locked := proxy.DelayReply("FORCE INDEX (PRIMARY)").Ran()
	go func() { _ = paused.try(created(order("ann", "1"))) }()
	<-locked
	direct.commit(created(order("bob", "1")))
	equal(t, direct.allOrders(9), []journal.Order{order("bob", "1")})
}

func TestWaitingForTheCursorEndsWithTheContext(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		other := f.holdCursor("epoch = 1")
		_, err := f.Commit(brief(t), []changes{f.after(journal.Cursor{}, created(order("ann", "1")))})
		wantError(t, err, context.DeadlineExceeded)
		check(t, other.Commit())
		f.commit(changes{})
		equal(t, f.cursor().Seq, 1)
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
