package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/internal/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// hooked returns the fixture as another process sees it. Its hook writes a row
// for each event, and then calls finish.
func (f *fixture) hooked(finish func(context.Context, *sql.Tx) error) *fixture {
	f.exec("CREATE TABLE IF NOT EXISTS seen (n INT)")
	other := *f
	other.store = open(f.t, f.dsn, ledger.Config{OnCommit: func(ctx context.Context, tx *sql.Tx, events []sale.Event) error {
		for range events {
			if _, err := tx.ExecContext(ctx, "INSERT INTO seen VALUES (1)"); err != nil {
				return err
			}
		}
		return finish(ctx, tx)
	}}).Journal()
	return &other
}

func (f *fixture) seen() (rows int) {
	f.t.Helper()
	check(f.t, sqltest.Open(f.t, f.dsn).QueryRow("SELECT COUNT(*) FROM seen").Scan(&rows))
	return rows
}

func withEvent(c changes) changes {
	c.Events = []sale.Event{{Kind: sale.EventSold}}
	return c
}

func TestTheHookSharesTheTransaction(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var orders int
		hooked := f.hooked(func(ctx context.Context, tx *sql.Tx) error {
			return tx.QueryRowContext(ctx, "SELECT COUNT(*) FROM stockade_orders").Scan(&orders)
		})
		equal(t, []bool{f.HasHook(), hooked.HasHook()}, []bool{false, true})
		hooked.commit(withEvent(created(order("ann", "1"))))
		equal(t, []int{orders, f.seen()}, []int{1, 1})
		hooked.commit(changes{})
		equal(t, f.cursor().Hooked, 2)

		f.commit(created(order("bob", "1")))
		equal(t, f.cursor().Hooked, 2)
		events := make([]sale.Event, 2)
		check(t, hooked.Deliver(t.Context(), f.shard, 2, 3, events))
		wantError(t, hooked.Deliver(t.Context(), f.shard, 2, 3, events), journal.ErrMoved)
		wantError(t, hooked.Deliver(t.Context(), f.shard, 3, 4, events), journal.ErrMoved)
		equal(t, f.cursor().Hooked, 3)
		equal(t, f.seen(), 3)
	})
}

func TestAFailingHookFailsTheCommit(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		failures := []func(context.Context, *sql.Tx) error{
			func(context.Context, *sql.Tx) error { return errors.New("no") },
			func(context.Context, *sql.Tx) error { panic("no") },
			func(_ context.Context, tx *sql.Tx) error { return tx.Rollback() },
			// The database does the same by itself after a deadlock.
			func(ctx context.Context, tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, "ROLLBACK")
				return err
			},
		}
		for _, behind := range []bool{false, true} {
			if behind {
				f.commit(changes{})
			}
			before := f.cursor()
			for _, finish := range failures {
				hooked := f.hooked(finish)
				if behind {
					wantText(t, hooked.Deliver(t.Context(), f.shard, 0, 1, make([]sale.Event, 1)), "OnCommit hook")
				} else {
					wantText(t, hooked.try(withEvent(created(order("ann", "1")))), "OnCommit hook")
				}
				equal(t, f.cursor(), before)
				equal(t, []int{f.seen(), len(f.allOrders(9))}, []int{0, 0})
				_, err := hooked.Commit(t.Context(), f.shard, func(journal.Cursor) (*changes, error) { return nil, nil })
				check(t, err)
			}
		}
	})
}

func TestCommitsAreDurableWhateverTheDefaults(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		dsn         func(sqltest.TB) string
		options     string
		query, want string
	}{
		"sqlite": {sqltest.NewSQLite, "", "SELECT journal_mode || synchronous FROM pragma_journal_mode, pragma_synchronous", "wal2"},
		"postgres": {sqltest.NewPostgres, "&synchronous_commit=off",
			"SELECT current_setting('synchronous_commit') || current_setting('enable_seqscan')", "onon"},
		"postgres, stronger": {sqltest.NewPostgres, "&synchronous_commit=remote_apply", "SHOW synchronous_commit", "remote_apply"},
		"mysql": {sqltest.NewMySQL, "?default_storage_engine=MyISAM&autocommit=0",
			"SELECT GROUP_CONCAT(DISTINCT engine) FROM information_schema.tables WHERE table_schema = DATABASE()", "InnoDB"},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			f := newFixture(t, c.dsn(t)+c.options, ledger.Config{OnCommit: func(ctx context.Context, tx *sql.Tx, _ []sale.Event) error {
				return tx.QueryRowContext(ctx, c.query).Scan(&got)
			}})
			f.commit(withEvent(changes{}))
			equal(t, got, c.want)
		})
	}
}
