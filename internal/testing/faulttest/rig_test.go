package faulttest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

const (
	saleName = "drop"
	sku      = "phone"
	// plenty outlasts any test's crowds.
	plenty = 900_000
)

// rig is one sale, and all that its buyers were told.
type rig struct {
	told
	t     *testing.T
	ctx   context.Context
	to    connection
	spec  sale.Spec
	stock int64
	// sales is the operator's. It does nothing unasked, so it repairs no fault for a seller.
	sales     *sale.Sales
	stopSales func()
	db        *sql.DB
	crowds    []*crowd
}

// newRig creates a sale of one item, with plenty of stock unless spec lists it.
func newRig(t *testing.T, redisURL, dsn string, spec sale.Spec) *rig {
	t.Helper()
	if spec.Name = saleName; spec.Items == nil {
		spec.Items = stockOf(plenty)
	}
	r := &rig{t: t, ctx: t.Context(), to: connection{Redis: redisURL, DSN: dsn}, spec: spec, stock: spec.Items[0].Stock}
	r.answers = map[string]Answer{}
	r.db = sqltest.Open(t, dsn)
	r.replaceOperator()
	r.apply()
	return r
}

func stockOf(units int64) []sale.ItemSpec { return []sale.ItemSpec{{SKU: sku, Stock: units}} }

func (r *rig) operator(traps *Traps) (sales *sale.Sales, stop func()) {
	r.t.Helper()
	tool := r.to.passive().start(r.t, traps)
	return tool.Sales, tool.crash
}

// replaceOperator leaves no copier of the test's own at work, and none that remembers the sale.
func (r *rig) replaceOperator() {
	r.t.Helper()
	if r.stopSales != nil {
		r.stopSales()
	}
	r.sales, r.stopSales = r.operator(new(Traps))
}

func (r *rig) seller() *seller { r.t.Helper(); return startSeller(r.t, r.to) }

func (r *rig) sellerOn(redisURL string) *seller {
	r.t.Helper()
	return startSeller(r.t, connection{Redis: redisURL, DSN: r.to.DSN})
}

// underLoad starts two sellers, and returns their crowds when both are buying.
func (r *rig) underLoad() []*crowd {
	r.t.Helper()
	crowds := []*crowd{r.crowd(r.seller()), r.crowd(r.seller())}
	awaitOrders(crowds...)
	return crowds
}

func (r *rig) stopCrowds() {
	for _, c := range r.crowds {
		c.stop()
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	must(t, testproc.Poll(t.Context(), check))
}

// persist repeats a call through outages, which overloaded cores cause too.
func persist[T any](t *testing.T, call func() (T, error)) (result T) {
	t.Helper()
	var err error
	eventually(t, func() error {
		if result, err = call(); errors.Is(err, stockade.ErrUnavailable) || errors.Is(err, stockade.ErrOutcomeUnknown) {
			return err
		}
		return nil
	})
	must(t, err)
	return result
}

func (r *rig) apply() sale.Item {
	r.t.Helper()
	return persist(r.t, func() (sale.Sale, error) { return r.sales.Apply(r.ctx, r.spec) }).Items[0]
}

func (r *rig) restock(id string, units int64) {
	r.t.Helper()
	persist(r.t, func() (sale.Restocked, error) {
		return r.sales.Restock(r.ctx, saleName, sale.Restock{ID: id, SKU: sku, Quantity: units})
	})
	r.stock += units
}

func (r *rig) rebuild(options sale.RebuildOptions) sale.Rebuilt {
	r.t.Helper()
	return persist(r.t, func() (sale.Rebuilt, error) { return r.sales.Rebuild(r.ctx, saleName, options) })
}

func (r *rig) order(req sale.Request) Answer { return (&app{Sales: r.sales}).order(req) }

// insist repeats a buyer's order until it is accepted or refused.
func (r *rig) insist(order func(sale.Request) Answer, buyer string, quantity int64) (answer Answer) {
	_ = testproc.Poll(r.ctx, func() error {
		if answer = r.ask(order, buyer, quantity); answer.Code == unknown || answer.Code == unavailable {
			return errors.New(answer.Message)
		}
		return nil
	})
	return answer
}

func (r *rig) expect(code string, order func(sale.Request) Answer, buyer string, quantity int64) {
	r.t.Helper()
	if answer := r.insist(order, buyer, quantity); answer.Code != code {
		r.t.Fatalf("%q ordered %d and got %+v, want the code %q", buyer, quantity, answer, code)
	}
}

// sell places so many orders at once.
func (r *rig) sell(orders int) { r.sellThrough(r.order, orders) }

func (r *rig) sellThrough(order func(sale.Request) Answer, orders int) {
	const atOnce = 1000
	var buyers sync.WaitGroup
	for first := range min(orders, atOnce) {
		buyers.Go(func() {
			for i := first; i < orders; i += atOnce {
				if answer := r.insist(order, r.newBuyer(), 1); answer.Code != accepted {
					r.t.Errorf("an order got %+v", answer)
					return
				}
			}
		})
	}
	buyers.Wait()
}

func (r *rig) count(query string) (n int64) {
	r.t.Helper()
	eventually(r.t, func() error { return r.db.QueryRow(query).Scan(&n) })
	return n
}

// awaitCount returns when a query counts at least so many.
func (r *rig) awaitCount(query string, want int64) {
	r.t.Helper()
	eventually(r.t, func() error {
		if got := r.count(query); got < want {
			return fmt.Errorf("%s gives %d, want %d", query, got, want)
		}
		return nil
	})
}

func (r *rig) epochs() int64 { return r.count("SELECT SUM(epoch) FROM stockade_cursors") }

func shardKeys(t *testing.T, rdb *redis.Client) []string {
	t.Helper()
	keys, err := rdb.Keys(t.Context(), "stockade:sale:{"+saleName+"*").Result()
	must(t, err)
	return keys
}

// finish sells the rest of the stock, and checks the ledger against what buyers were told.
func (r *rig) finish() {
	r.t.Helper()
	r.stopCrowds()
	for buyer, answer := range r.snapshot() {
		if answer.Code == unknown {
			r.insist(r.order, buyer, 1)
		}
	}
	const lastUnits = 10
	if left := r.audit().Available; left > lastUnits {
		r.expect(accepted, r.order, r.newBuyer(), left-lastUnits)
	}
	var rush sync.WaitGroup
	for range 3 * lastUnits {
		rush.Go(func() { r.insist(r.order, r.newBuyer(), 1) })
	}
	rush.Wait()
	if item := r.audit(); item.Stock != r.stock || item.Sold != r.stock {
		r.t.Errorf("the sale ends with %+v, want all of %d sold", item, r.stock)
	}
	must(r.t, r.checkLedger())
}

func (r *rig) audit() sale.Item {
	r.t.Helper()
	audit := persist(r.t, func() (sale.Audit, error) { return r.sales.Audit(r.ctx, saleName, sale.AuditOptions{}) })
	if audit.MismatchCount > 0 {
		r.t.Errorf("the audit found %q", audit.Mismatches)
	}
	return audit.Items[0]
}

// checkLedger reads the tables itself: they hold each acknowledged order once, no other, and exactly the stock.
func (r *rig) checkLedger() error {
	rows, err := r.db.Query("SELECT o.buyer, l.quantity FROM stockade_orders o JOIN stockade_order_lines l ON l.order_no = o.order_no")
	if err != nil {
		return err
	}
	defer rows.Close()
	var problems []error
	var units int64
	times, answers := map[string]int{}, r.snapshot()
	for rows.Next() {
		var buyer string
		var quantity int64
		if err := rows.Scan(&buyer, &quantity); err != nil {
			return err
		}
		times[buyer]++
		units += quantity
		if answer, asked := answers[buyer]; !asked || answer.Code != accepted {
			problems = append(problems, fmt.Errorf("%q has an order in SQL, but was told %+v", buyer, answer))
		}
	}
	for buyer, answer := range answers {
		switch {
		case answer.Code == accepted && times[buyer] != 1:
			problems = append(problems, fmt.Errorf("the acknowledged order of %q is in SQL %d times", buyer, times[buyer]))
		case !slices.Contains([]string{accepted, soldOut, unavailable}, answer.Code):
			problems = append(problems, fmt.Errorf("%q was left with %+v", buyer, answer))
		}
	}
	if problems = problems[:min(len(problems), 10)]; units != r.stock {
		problems = append(problems, fmt.Errorf("SQL has orders for %d units of %d", units, r.stock))
	}
	return errors.Join(append(problems, rows.Err())...)
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

// eachDurability runs a test for both kinds of sale that have a ledger.
func eachDurability(t *testing.T, test func(*testing.T, sale.Durability)) {
	t.Helper()
	for _, durability := range []sale.Durability{sale.Committed, sale.WriteBehind} {
		t.Run(string(durability), func(t *testing.T) {
			t.Parallel()
			test(t, durability)
		})
	}
}

func awaitSignal(t *testing.T, signal <-chan struct{}) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(testproc.Patience):
		t.Fatal("the fault never struck")
	}
}
