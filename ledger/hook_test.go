package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// hooked returns the fixture as another process sees it. Its hook writes a row
// for each event, and then calls finish.
func (f *fixture) hooked(finish func(context.Context, *sql.Tx) error) *fixture {
	f.exec("CREATE TABLE IF NOT EXISTS seen (n INT)")
	return f.with(ledger.Config{OnCommit: func(ctx context.Context, tx *sql.Tx, events []sale.Event) error {
		for range events {
			if _, err := tx.ExecContext(ctx, "INSERT INTO seen VALUES (1)"); err != nil {
				return err
			}
		}
		return finish(ctx, tx)
	}})
}

func (f *fixture) with(config ledger.Config) *fixture {
	other := *f
	other.ledger = open(f.t, f.dsn, config)
	other.store = other.ledger.Journal()
	return &other
}

func succeed(context.Context, *sql.Tx) error { return nil }

// deliver gives the default hook one event.
func (f *fixture) deliver(from, to int64) error {
	return f.Deliver(f.t.Context(), "default", f.shard, journal.Place{Seq: from}, journal.Place{Seq: to}, make([]sale.Event, 1))
}

func (f *fixture) hookCursor() journal.HookCursor {
	f.t.Helper()
	return value(f.HookCursors(f.t.Context(), f.shard.Sale))(f.t)[f.shard.Index]
}

func wantHookError(t *testing.T, err error, text string) {
	t.Helper()
	wantText(t, err, text)
	if _, ok := errors.AsType[*journal.HookError](err); !ok {
		t.Fatalf("%v is not a HookError", err)
	}
}

func TestAHookHasItsOwnCursor(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx := t.Context()
		f.commit(changes{})
		f.commit(changes{})
		equal(t, len(value(f.HookCursors(ctx, f.shard.Sale))(t)), 0)
		hooked := f.hooked(succeed)
		equal(t, [][]string{f.OwnHooks(), hooked.OwnHooks()}, [][]string{nil, {"default"}})
		want := journal.HookCursor{Hook: "default", Shard: f.shard, Head: 2}
		equal(t, value(f.Behind(ctx, "default", "stockade"))(t), []journal.HookCursor{want})
		equal(t, len(value(f.Behind(ctx, "default", "other"))(t)), 0)

		check(t, hooked.NoteFailure(ctx, "default", f.shard, journal.Place{}, "no\x00\xff", "event-1"))
		check(t, hooked.NoteFailure(ctx, "default", f.shard, journal.Place{Seq: 1}, "elsewhere", ""))
		want.Failure, want.FailedEvent = "no\uFFFD\uFFFD", "event-1"
		equal(t, f.hookCursor(), want)

		midway := journal.Place{Seq: 1, Events: 3}
		check(t, hooked.Deliver(ctx, "default", f.shard, journal.Place{}, midway, make([]sale.Event, 4)))
		equal(t, f.hookCursor(), journal.HookCursor{Hook: "default", Shard: f.shard, Place: midway, Head: 2})
		wantError(t, hooked.deliver(0, 1), journal.ErrMoved)
		wantError(t, hooked.deliver(1, 2), journal.ErrMoved)
		check(t, hooked.Deliver(ctx, "default", f.shard, midway, journal.Place{Seq: 2}, nil))
		wantError(t, hooked.deliver(2, 3), journal.ErrMoved)
		equal(t, f.count("seen"), 4)
		equal(t, len(value(f.Behind(ctx, "default", "stockade"))(t)), 0)

		check(t, f.Skip(ctx, "default", f.shard, "event-2"))
		check(t, f.Skip(ctx, "default", f.shard, "event-2"))
		wantText(t, f.Skip(ctx, "typo", f.shard, "event-2"), "no hook")
		equal(t, value(f.Skipped(ctx, "default", f.shard))(t), []string{"event-2"})

		equal(t, []bool{value(f.RemoveHook(ctx, "default"))(t), value(f.RemoveHook(ctx, "default"))(t)}, []bool{true, false})
		wantError(t, hooked.deliver(0, 1), journal.ErrMoved)
		equal(t, len(value(hooked.HookCursors(ctx, f.shard.Sale))(t)), 0)
	})
}

func TestProcessesDeliverEachEventOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const entries = 10
		for range entries {
			f.commit(changes{})
		}
		processes := []*fixture{f.hooked(succeed), f.hooked(succeed)}
		together(t, 4, func(i int) error {
			for seq := range int64(entries) {
				if err := processes[i%2].deliver(seq, seq+1); err != nil && !errors.Is(err, journal.ErrMoved) {
					return err
				}
			}
			return nil
		})
		equal(t, f.count("seen"), entries)
	})
}

func TestAFailingHookKeepsNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.commit(changes{})
		for text, finish := range map[string]func(context.Context, *sql.Tx) error{
			"refused":     func(context.Context, *sql.Tx) error { return errors.New("refused") },
			"panic: no":   func(context.Context, *sql.Tx) error { panic("no") },
			"not outlast": func(_ context.Context, tx *sql.Tx) error { return tx.Rollback() },
			// The database does the same by itself after a deadlock.
			"rolled back": func(ctx context.Context, tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, "ROLLBACK")
				return err
			},
		} {
			wantHookError(t, f.hooked(finish).deliver(0, 1), text)
			equal(t, []int{f.count("seen"), int(f.hookCursor().Seq)}, []int{0, 0})
		}
		check(t, f.hooked(succeed).deliver(0, 1))
	})
}

func TestADeferredConstraintIsTheHooksFailure(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sqltest.NewPostgres(t), ledger.Config{})
	f.exec("CREATE TABLE seen (n INT UNIQUE INITIALLY DEFERRED); INSERT INTO seen VALUES (1)")
	f.commit(changes{})
	wantHookError(t, f.hooked(succeed).deliver(0, 1), "duplicate key")
}

func TestAHungHookStopsNothingElse(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		entered := make(chan struct{})
		f = f.with(ledger.Config{MaxConnections: 2, Hooks: []ledger.Hook{
			{Name: "default", Handle: func(context.Context, *sql.Tx, []sale.Event) error { return nil }},
			{Name: "hung", Handle: func(context.Context, *sql.Tx, []sale.Event) error {
				close(entered)
				<-t.Context().Done()
				return nil
			}},
		}})
		f.commit(changes{})
		ctx, giveUp := context.WithCancel(t.Context())
		defer giveUp()
		result := make(chan error, 1)
		go func() {
			result <- f.Deliver(ctx, "hung", f.shard, journal.Place{}, journal.Place{Seq: 1}, make([]sale.Event, 1))
		}()
		<-entered
		f.commit(changes{})
		check(t, f.deliver(0, 2))
		giveUp()
		wantHookError(t, <-result, "did not return")
	})
}

func TestAHookThatKeepsSQLitesLockIsCutOff(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sqltest.NewSQLite(t), ledger.Config{})
	f.commit(changes{})
	written := make(chan struct{})
	hooked := f.hooked(func(context.Context, *sql.Tx) error {
		close(written)
		<-t.Context().Done()
		return nil
	})
	result := make(chan error, 1)
	go func() { result <- hooked.deliver(0, 1) }()
	<-written
	hooked.commit(changes{})
	wantHookError(t, <-result, "cut off")
	equal(t, []int{f.count("seen"), int(f.hookCursor().Seq)}, []int{0, 0})
}

func TestBadHooksAreRefused(t *testing.T) {
	t.Parallel()
	handle := func(context.Context, *sql.Tx, []sale.Event) error { return nil }
	for _, hook := range []ledger.Hook{{Handle: handle}, {Name: "a\n", Handle: handle}, {Name: "erp"}, {Name: "default", Handle: handle}} {
		_, err := tryOpen(t, sqltest.NewSQLite(t), ledger.Config{Hooks: []ledger.Hook{hook}, OnCommit: handle})
		wantError(t, err, stockade.ErrInvalid)
	}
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
			f.commit(changes{})
			check(t, f.deliver(0, 1))
			equal(t, got, c.want)
		})
	}
}

func TestPostgresCommitsWaitForTheDiskWhereThatIsOff(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sqltest.NewPostgres(t)+"&synchronous_commit=off", ledger.Config{})
	f.exec(`CREATE FUNCTION expect_durable() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN RAISE 'synchronous_commit is %', current_setting('synchronous_commit'); END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON stockade_entries INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION expect_durable()`)
	wantText(t, f.try(changes{}), "synchronous_commit is on")
	equal(t, f.cursor().Seq, 0)
}
