package ledger_test

import (
	"regexp"
	"testing"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
)

func TestManyProcessesStartAtOnce(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		ids := make([]string, 8)
		together(t, len(ids), func(i int) error {
			l, err := tryOpen(t, dsn, ledger.Config{MaxConnections: 2})
			if err == nil {
				ids[i] = l.Journal().ID()
			}
			return err
		})
		equal(t, regexp.MustCompile(`^[A-Za-z0-9]{20,}$`).MatchString(ids[0]), true)
		for _, id := range ids {
			equal(t, id, ids[0])
		}
		var versions int
		check(t, sqltest.Open(t, dsn).QueryRow("SELECT COUNT(*) FROM stockade_migrations WHERE version_id = 1").Scan(&versions))
		equal(t, versions, 1)
	})
}

func TestAStartThatWasKilledIsFinished(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		restart := func() {
			t.Helper()
			newFixture(t, f.dsn, ledger.Config{}).commit(changes{})
		}
		f.exec("DELETE FROM stockade_ledger") // after the tables, before the id
		restart()
		wantError(t, f.ledger.Ping(t.Context()), stockade.ErrUnavailable)

		for _, table := range []string{
			"ledger", "sales", "cursors", "entries", "orders", "order_lines", "order_amounts", "order_history", "items", "balances", "fields",
			"order_uses", "records", "digests", "homes", "feed", "feed_prunes", "hooks", "hook_cursors", "hook_skips",
		} {
			f.exec("DROP TABLE stockade_" + table)
		}
		f.exec("DELETE FROM stockade_migrations") // before the version table's first row
		restart()
	})
}

func TestAMigrationThatStoppedHalfwayIsFinished(t *testing.T) {
	t.Parallel()
	for name, newDSN := range map[string]func(sqltest.TB) string{"sqlite": sqltest.NewSQLite, "postgres": sqltest.NewPostgres} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{t: t, dsn: newDSN(t)}
			f.exec("CREATE TABLE stockade_items (in_the_way INT)")
			_, err := tryOpen(t, f.dsn, ledger.Config{})
			wantError(t, err, stockade.ErrUnavailable)
			f.exec("DROP TABLE stockade_items")
			newFixture(t, f.dsn, ledger.Config{}).commit(created(order("ann", "1")))
		})
	}
	t.Run("mysql, which cannot roll it back", func(t *testing.T) {
		f := newVersion1(t, sqltest.NewMySQL(t))
		f.exec("DROP TABLE stockade_orders, stockade_fields")
		f.exec("DELETE FROM stockade_migrations WHERE version_id > 0")
		newFixture(t, f.dsn, ledger.Config{}).commit(created(order("cy", "1")))
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.exec("INSERT INTO stockade_migrations (version_id, is_applied) VALUES (99, TRUE)")
		_, err := tryOpen(t, f.dsn, ledger.Config{})
		wantError(t, err, stockade.ErrInvalid)
		wantText(t, err, "version 99")
	})
}

func TestADatabaseThatCannotServeIsRefused(t *testing.T) {
	t.Parallel()
	dsn := sqltest.NewPostgres(t)
	_, err := tryOpen(t, dsn+"&default_transaction_read_only=on", ledger.Config{})
	wantError(t, err, stockade.ErrUnavailable)

	_, err = sqltest.Open(t, dsn).Exec("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'")
	check(t, err)
	_, err = tryOpen(t, dsn+"&dbname=latin", ledger.Config{})
	wantError(t, err, stockade.ErrInvalid)
	wantText(t, err, "LATIN1")

	_, err = tryOpen(t, dsn, ledger.Config{MaxConnections: 1})
	wantError(t, err, stockade.ErrInvalid)
}
