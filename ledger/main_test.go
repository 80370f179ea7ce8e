package ledger_test

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/internal/ledgerdsn"
	"github.com/stockade-go/stockade/internal/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

func TestMain(m *testing.M) { sqltest.Main(m) }

type (
	store       = journal.Store[sale.Order, sale.Event]
	changes     = journal.Changes[sale.Order, sale.Event]
	orderChange = journal.OrderChange[sale.Order]
)

var noon = time.Date(2027, 6, 18, 12, 0, 0, 123e6, time.UTC)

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
	body := fmt.Sprintf("entry\x1f%d\x1e'\\\"😀", seq)
	return journal.Entry{Seq: seq, ID: fmt.Sprintf("%x", sha1.Sum([]byte(body))), Body: body}
}

// next plans c as the entry after the cursor, unless it has entries of its own.
func next(c changes) func(journal.Cursor) (*changes, error) {
	return func(cursor journal.Cursor) (*changes, error) {
		planned := c
		if c.Entries == nil {
			planned.Entries = []journal.Entry{entry(cursor.Seq + 1)}
			planned.Orders = append([]orderChange(nil), c.Orders...)
			seqs := []int64{cursor.Seq + 1}
			for i := range planned.Orders {
				planned.Orders[i].Seqs = seqs
			}
		}
		return &planned, nil
	}
}

func (f *fixture) try(c changes) error {
	_, err := f.Commit(f.t.Context(), f.shard, next(c))
	return err
}

func (f *fixture) commit(c changes) {
	f.t.Helper()
	check(f.t, f.try(c))
}

func (f *fixture) cursor() journal.Cursor {
	f.t.Helper()
	cursor, err := f.Cursor(f.t.Context(), f.shard)
	check(f.t, err)
	return cursor
}

func (f *fixture) allOrders(pageSize int) (all []sale.Order) {
	f.t.Helper()
	for after := int64(0); ; {
		page, last, err := f.Orders(f.t.Context(), f.shard, after, pageSize)
		check(f.t, err)
		if len(page) == 0 {
			equal(f.t, last, after)
			return all
		}
		all, after = append(all, page...), last
	}
}

func (f *fixture) exec(query string) {
	f.t.Helper()
	_, err := sqltest.Open(f.t, f.dsn).Exec(query)
	check(f.t, err)
}

func order(buyer, id string) sale.Order {
	return sale.Order{Buyer: buyer, ID: id, State: sale.Sold, Lines: []sale.Line{{SKU: "phone", Quantity: 1}}, CreatedAt: noon, Revision: 1}
}

func created(orders ...sale.Order) changes { return withOrders(true, orders) }
func changed(orders ...sale.Order) changes { return withOrders(false, orders) }

func withOrders(isNew bool, orders []sale.Order) (c changes) {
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

func (f *fixture) allFields(pageSize int) (all []journal.Field) {
	f.t.Helper()
	for after := ""; ; after = all[len(all)-1].Name {
		page, err := f.Fields(f.t.Context(), f.shard, after, pageSize)
		check(f.t, err)
		if all = append(all, page...); len(page) < pageSize {
			return all
		}
	}
}
