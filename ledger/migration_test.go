package ledger_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// version1Rows is a sale as the first release stored it, whose hook is one entry behind.
const version1Rows = `INSERT INTO stockade_ledger VALUES (1, 'LEDGER1', 1, 1);
INSERT INTO stockade_sales VALUES (42, '618', '618', 'stockade', 'committed', 1, '2026-06-18 12:00:00.123', NULL);
INSERT INTO stockade_cursors VALUES (42, 0, 3, 2, 'second', 1, 0, FALSE, 10000000000, 1);
INSERT INTO stockade_entries VALUES (42, 0, 1, 0, 'first', 'held '), (42, 0, 1, 1, 'first', '张三'), (42, 0, 2, 0, 'second', 'sold');
INSERT INTO stockade_orders VALUES (10000000001, 42, 'ann', '1', 'sold', 1, '2026-06-18 12:00:00.123', NULL, 1);
INSERT INTO stockade_order_lines VALUES (10000000001, 'phone', 1, 0, 0);
INSERT INTO stockade_order_history VALUES (10000000001, 2);
INSERT INTO stockade_items VALUES (42, 0, 'phone', 10, 9, 0, 1);
INSERT INTO stockade_balances VALUES (42, 0, 'ann', 'wallet', 5);
INSERT INTO stockade_fields VALUES (42, 0, 'restock', ''), (42, 0, 'rules', 'text')`

// newVersion1 returns a fixture that is not open yet.
func newVersion1(t *testing.T, dsn string) *fixture {
	name, dialect := "sqlite", goose.DialectSQLite3
	if scheme, _, isServer := strings.Cut(dsn, "://"); isServer {
		name, dialect = scheme, goose.Dialect(scheme)
	}
	db := sqltest.Open(t, dsn)
	db.SetMaxOpenConns(1)
	migrations := value(goose.NewProvider(dialect, db, os.DirFS(filepath.Join(name, "migrations")), goose.WithTableName("stockade_migrations")))(t)
	value(migrations.UpTo(t.Context(), 1))(t)
	if name == "postgres" {
		value(db.Exec("SET timezone = 'UTC'"))(t)
	}
	for insert := range strings.SplitSeq(version1Rows, ";") {
		value(db.Exec(insert))(t)
	}
	return &fixture{t: t, dsn: dsn, shard: journal.Shard{Sale: 42}}
}

func (f *fixture) wantVersion1Data() {
	t, ctx := f.t, f.t.Context()
	t.Helper()
	second := journal.Position{Seq: 2, ID: "second"}
	entries := []journal.Entry{{Position: journal.Position{Seq: 1, ID: "first"}, Format: 1, Body: "held 张三"}, {Position: second, Format: 1, Body: "sold"}}
	equal(t, f.ID(), "LEDGER1")
	equal(t, f.cursor(), journal.Cursor{Exists: true, Position: second, Epoch: 3, Format: 1})
	equal(t, value(f.Entries(ctx, f.shard, 0, 9))(t), entries)
	equal(t, value(f.History(ctx, f.shard, journal.OrderKey{Buyer: "ann", ID: "1"}))(t), entries)
	equal(t, f.allOrders(9), []journal.Order{order("ann", "1")})
	equal(t, f.allItems(9), []journal.Item{item("phone", 9, 0, 1)})
	equal(t, f.allBalances(9), []journal.Balance{{Buyer: "ann", Name: "wallet", Amount: 5}})
	equal(t, value(f.Format1Fields(ctx, f.shard, "", 9))(t), []journal.Record{{Name: "restock"}, {Name: "rules", Value: "text"}})
	equal(t, f.hookCursor(), journal.HookCursor{Hook: "default", Shard: f.shard, Place: journal.Place{Seq: 1}, Head: 2})

	// What the first release reads before it commits, fences, creates or deletes.
	for _, query := range []string{"SELECT hooked_seq FROM stockade_cursors", "SELECT shards FROM stockade_ledger"} {
		if _, err := sqltest.Open(t, f.dsn).Exec(query); err == nil {
			t.Errorf("%s still works", query)
		}
	}
}

func TestVersion1OpensWholeAndIsUpgraded(t *testing.T) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) {
		ctx := t.Context()
		f := newVersion1(t, dsn).with(ledger.Config{})
		f.wantVersion1Data()

		phone, rules := item("phone", 9, 0, 1), journal.Record{Name: "rules", Value: "\x00"}
		phone.Settings = "\x01"
		items := []journal.Item{phone}
		for i := range 70 {
			items = append(items, item("z"+strings.Repeat("z", i), 1, 0, 0))
		}
		check(t, f.Upgrade(ctx, f.shard, items, []journal.Record{{Name: "gone", Value: "x"}}, false))
		equal(t, f.cursor().Format, 1)
		check(t, f.Upgrade(ctx, f.shard, nil, []journal.Record{rules, {Name: "gone"}}, true))
		check(t, f.Upgrade(ctx, f.shard, []journal.Item{item("late", 1, 0, 0)}, nil, true))
		equal(t, []int{f.cursor().Format, f.count("stockade_fields")}, []int{2, 0})
		equal(t, f.allItems(99), items)
		equal(t, f.allRecords(0, 9), []journal.Record{rules})

		f.commit(changed(order("ann", "1")))
		equal(t, len(value(f.History(ctx, f.shard, journal.OrderKey{Buyer: "ann", ID: "1"}))(t)), 3)
		later := f.on(journal.Shard{Sale: value(f.Create(ctx, newSale("1111", 1)))(t).ID})
		later.commit(created(order("ann", "1")))
		equal(t, later.cursor().Format, 2)
	})
}

func TestMySQLsMigrationMayBeKilledAfterAnyStep(t *testing.T) {
	t.Parallel()
	script := string(value(os.ReadFile("mysql/migrations/002_events.sql"))(t))
	steps := strings.SplitAfter(script, "EXECUTE step;\n")
	for done := 1; done <= len(steps); done++ {
		f := newVersion1(t, sqltest.NewMySQL(t))
		runScript(t, f.dsn, strings.Join(steps[:done], ""))
		f = f.with(ledger.Config{})
		f.wantVersion1Data()
		check(t, f.ledger.Close())
	}
}

func TestTheSchemasSQLDoesWhatOpeningDoes(t *testing.T) {
	t.Parallel()
	for name, newDSN := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := value(ledgerdsn.Schema(name, 0))(t)
			ids := map[string]bool{}
			for range 2 {
				dsn := newDSN(t)
				runScript(t, dsn, script)
				f := newFixture(t, dsn, ledger.Config{NoMigrate: true})
				f.commit(created(order("ann", "1")))
				ids[f.ID()] = true
			}
			equal(t, len(ids), 2)

			f := newVersion1(t, newDSN(t))
			runScript(t, f.dsn, value(ledgerdsn.Schema(name, 1))(t))
			f.with(ledger.Config{NoMigrate: true}).wantVersion1Data()
			_, err := ledgerdsn.Schema(name, 3)
			wantError(t, err, stockade.ErrInvalid)
		})
	}
}

func runScript(t *testing.T, dsn, script string) {
	t.Helper()
	db := sqltest.Open(t, dsn)
	defer db.Close()
	conn := value(db.Conn(t.Context()))(t)
	defer conn.Close()
	for statement := range strings.SplitSeq(script, ";\n") {
		if strings.TrimSpace(statement) != "" {
			value(conn.ExecContext(t.Context(), statement))(t)
		}
	}
}

func TestNoMigrateWritesNothing(t *testing.T) {
	t.Parallel()
	config := ledger.Config{NoMigrate: true, OnCommit: func(context.Context, *sql.Tx, []sale.Event) error { return nil }}
	wantRefusal := func(t *testing.T, dsn, text string) {
		t.Helper()
		_, err := tryOpen(t, dsn, config)
		wantError(t, err, ledger.ErrNeedsMigration)
		wantError(t, err, stockade.ErrInvalid)
		wantText(t, err, text)
	}
	sqltest.Each(t, func(t *testing.T, dsn string) {
		wantRefusal(t, dsn, "no")
		f := newVersion1(t, dsn) // which fails if any table is there
		wantRefusal(t, dsn, "version 1")
		f.exec("UPDATE stockade_ledger SET has_hook = 0")
		open(t, dsn, ledger.Config{})
		f = f.with(config)
		equal(t, f.count("stockade_hooks"), 0)
		equal(t, len(value(f.Behind(t.Context(), "default", "stockade"))(t)), 1)
	})

	path := sqltest.NewSQLite(t)
	wantRefusal(t, path, "no file")
	equal(t, len(value(os.ReadDir(filepath.Dir(path)))(t)), 0)
	check(t, os.WriteFile(path, nil, 0o600))
	wantRefusal(t, path, "has none")
	equal(t, len(value(os.ReadDir(filepath.Dir(path)))(t))+len(value(os.ReadFile(path))(t)), 1)
}

func TestReadingACopyInAnotherJournalModeLeavesItAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sqltest.NewSQLite(t), ledger.Config{})
	f.commit(created(order("ann", "1")))
	f.exec("VACUUM INTO '" + f.dsn + ".copy'")
	f.dsn += ".copy"
	before := value(os.ReadFile(f.dsn))(t)
	f = f.with(ledger.Config{NoMigrate: true})
	equal(t, len(f.allOrders(9)), 1)
	equal(t, value(os.ReadFile(f.dsn))(t), before)

	f.commit(created(order("bob", "1")))
	equal(t, []int{len(f.allOrders(9)), f.count("pragma_journal_mode WHERE journal_mode = 'wal'")}, []int{2, 1})
}
