package ledger_test

import (
	"context"
	"crypto/sha1"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

func TestMain(m *testing.M) { sqltest.Main(m) }

type (
	store       = journal.Store[sale.Event]
	changes     = journal.Commit
	orderChange = journal.OrderChange
)

var noon = time.Date(2026, 6, 18, 12, 0, 0, 123e6, time.UTC).UnixMilli()

var databases = map[string]func(sqltest.TB) string{"sqlite": sqltest.NewSQLite, "postgres": sqltest.NewPostgres, "mysql": sqltest.NewMySQL}

// fixture is an open ledger with one sale.
type fixture struct {
	store
	t      testing.TB
	dsn    string
	ledger *ledger.Ledger
	shard  journal.Shard
}

func each(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Parallel()
	sqltest.Each(t, func(t *testing.T, dsn string) { test(t, newFixture(t, dsn, ledger.Config{})) })
}

func open(t testing.TB, dsn string, config ledger.Config) *ledger.Ledger {
	t.Helper()
	l, err := tryOpen(t, dsn, config)
	check(t, err)
	return l
}

func tryOpen(t testing.TB, dsn string, config ledger.Config) (*ledger.Ledger, error) {
	l, err := ledgerdsn.Open(t.Context(), dsn, config)
	if err == nil {
		t.Cleanup(func() { _ = l.Close() })
	}
	return l, err
}

func newFixture(t testing.TB, dsn string, config ledger.Config) *fixture {
	t.Helper()
	l := open(t, dsn, config)
	created, err := l.Journal().Create(t.Context(), newSale("618", 2))
	check(t, err)
	return &fixture{store: l.Journal(), t: t, dsn: dsn, ledger: l, shard: journal.Shard{Sale: created.ID}}
}

func newSale(name string, shards int) journal.Sale {
	return journal.Sale{ID: 1 + rand.Int64N(1<<53-1), Name: name, Prefix: "stockade", Durability: "committed", Shards: shards}
}

func (f *fixture) on(shard journal.Shard) *fixture {
	other := *f
	other.shard = shard
	return &other
}

func entry(seq int64) journal.Entry {
	body := fmt.Sprintf("entry\x00\xff%d\x1e'\\\"😀", seq)
	id := fmt.Sprintf("%x", sha1.Sum([]byte(body)))
	return journal.Entry{Position: journal.Position{Seq: seq, ID: id}, Format: 2, TimeMS: noon + seq, Body: body}
}

// after makes c the commit that follows a cursor, with one entry unless it has its own.
func (f *fixture) after(cursor journal.Cursor, c changes) changes {
	c.Shard, c.Epoch, c.From = f.shard, cursor.Epoch, cursor.Position
	if c.Entries == nil {
		c.Entries, c.Orders = []journal.Entry{entry(cursor.Seq + 1)}, slices.Clone(c.Orders)
		for i := range c.Orders {
			c.Orders[i].Seqs = []int64{cursor.Seq + 1}
		}
	}
	return c
}

// try commits c at the cursor, wherever others move that meanwhile.
func (f *fixture) try(c changes) error { return f.tryWithin(f.t.Context(), c) }

func (f *fixture) tryWithin(ctx context.Context, c changes) error {
	cursors, err := f.Cursors(ctx, []journal.Shard{f.shard})
	if err != nil {
		return err
	}
	for cursor := cursors[0]; cursor.Exists && !cursor.Deleted; {
		results, err := f.Commit(ctx, []changes{f.after(cursor, c)})
		if err != nil || results[0].Done {
			return err
		}
		cursor = results[0].Cursor
	}
	return journal.ErrNoSale
}

func (f *fixture) commit(c changes) {
	f.t.Helper()
	check(f.t, f.try(c))
}

func (f *fixture) cursor() journal.Cursor {
	f.t.Helper()
	return value(f.Cursors(f.t.Context(), []journal.Shard{f.shard}))(f.t)[0]
}

func (f *fixture) allOrders(pageSize int) []journal.Order {
	f.t.Helper()
	return f.matchingOrders(journal.OrderQuery{Limit: pageSize})
}

func (f *fixture) matchingOrders(query journal.OrderQuery) (all []journal.Order) {
	f.t.Helper()
	for {
		page, last, err := f.Orders(f.t.Context(), f.shard, query)
		check(f.t, err)
		if len(page) == 0 {
			equal(f.t, last, query.After)
			return all
		}
		all, query.After = append(all, page...), last
	}
}

func (f *fixture) count(table string) (rows int) {
	f.t.Helper()
	db := sqltest.Open(f.t, f.dsn)
	defer db.Close()
	check(f.t, db.QueryRow("SELECT COUNT(*) FROM "+table).Scan(&rows))
	return rows
}

func (f *fixture) exec(query string) {
	f.t.Helper()
	db := sqltest.Open(f.t, f.dsn)
	defer db.Close()
	_, err := db.Exec(query)
	check(f.t, err)
}

func order(buyer, id string) journal.Order {
	return journal.Order{
		OrderKey: journal.OrderKey{Buyer: buyer, ID: id}, State: "sold", Revision: 1, CreatedMS: noon,
		Lines: []journal.Line{{SKU: "phone", Quantity: 1}},
	}
}

func item(sku string, available, held, sold int64) journal.Item {
	counts := journal.Counts{SKU: sku, Available: available, Held: held, Sold: sold}
	return journal.Item{Counts: counts, Stock: available + held + sold, Listed: true}
}

func created(orders ...journal.Order) changes { return withOrders(true, orders) }
func changed(orders ...journal.Order) changes { return withOrders(false, orders) }

func withOrders(isNew bool, orders []journal.Order) (c changes) {
	for _, o := range orders {
		c.Orders = append(c.Orders, orderChange{Order: o, New: isNew})
	}
	return c
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// value unwraps a call's results: value(f.List(ctx))(t).
func value[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return result
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.2000s\nwant %.2000s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func wantText(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func (f *fixture) allBalances(pageSize int) (all []journal.Balance) {
	f.t.Helper()
	for after := (journal.Balance{}); ; after = all[len(all)-1] {
		page, err := f.Balances(f.t.Context(), f.shard, after, pageSize)
		check(f.t, err)
		if all = append(all, page...); len(page) < pageSize {
			return all
		}
	}
}

func (f *fixture) allRecords(retired int64, pageSize int) (all []journal.Record) {
	f.t.Helper()
	for after := ""; ; after = all[len(all)-1].Name {
		page := value(f.Records(f.t.Context(), f.shard, after, retired, pageSize))(f.t)
		if all = append(all, page...); len(page) < pageSize {
			return all
		}
	}
}

func (f *fixture) allItems(pageSize int) (all []journal.Item) {
	f.t.Helper()
	for from := ""; ; from = all[len(all)-1].SKU + "\x01" {
		page := value(f.Items(f.t.Context(), f.shard, from, pageSize))(f.t)
		if all = append(all, page...); len(page) < pageSize {
			return all
		}
	}
}

// holdCursor locks the shard's cursor from another connection, as a commit in progress does.
func (f *fixture) holdCursor(set string) *sql.Tx {
	f.t.Helper()
	tx := value(sqltest.Open(f.t, f.dsn).Begin())(f.t)
	f.t.Cleanup(func() { _ = tx.Rollback() })
	value(tx.Exec(fmt.Sprintf("UPDATE stockade_cursors SET %s WHERE sale_id = %d AND shard = %d", set, f.shard.Sale, f.shard.Index)))(f.t)
	return tx
}
