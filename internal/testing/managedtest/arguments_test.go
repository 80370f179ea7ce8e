package managedtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/salecsv"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/limit"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
	"github.com/stockade-go/stockade/script"
)

// many would overflow a command that had an argument for each.
const many = redistest.MaxArguments + 101

// startNarrow fails the test if any command is too wide, also one inside a script or one whose error is ignored.
func startNarrow(t *testing.T, server *redistest.Server) *redistest.Managed {
	managed := redistest.StartManaged(t, server)
	t.Cleanup(func() {
		widest := managed.Widest()
		if t.Logf("the widest command had %d arguments", widest); widest > redistest.MaxArguments {
			t.Error("that is too many")
		}
	})
	return managed
}

func TestTheStandInSeesWideCommandsInScripts(t *testing.T) {
	t.Parallel()
	managed := redistest.StartManaged(t, redistest.Start(t))
	const wide = `local keys = {} for i = 1, 5000 do keys[i] = 'a "b" "c" ' end return redis.call('EXISTS', unpack(keys))`
	must(managed.Client().Eval(ctx, wide, nil).Result())(t)
	if got := managed.Widest(); got != 5001 {
		t.Errorf("the widest command had %d arguments, want 5001", got)
	}
}

func TestALargeSaleStaysNarrow(t *testing.T) {
	t.Parallel()
	for _, durability := range []sale.Durability{sale.Committed, sale.RedisOnly} {
		t.Run(string(durability), func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			sales := newSales(t, startNarrow(t, server).Client(), stockade.Config{})
			spec := sale.Spec{Name: "s", Durability: durability, Hold: time.Hour, PerBuyer: 1000}
			var skus []string
			var counts []sale.Line
			csv := []string{"sku,stock"}
			for i := range many {
				sku := fmt.Sprint("sku", i)
				skus, counts = append(skus, sku), append(counts, sale.Line{SKU: sku, Quantity: 900})
				spec.Items = append(spec.Items, sale.ItemSpec{SKU: sku, Stock: 1000, PerBuyer: 10})
				csv = append(csv, "imported-"+sku+",5")
			}
			spec.Limits = []sale.Limit{{Name: "all", Max: 1000, SKUs: skus}}
			must(sales.Apply(ctx, spec))(t)
			must(sales.CountAll(ctx, "s", "count", counts))(t)
			file := must(salecsv.Open("items.csv", strings.NewReader(strings.Join(csv, "\n")), nil))(t)
			defer file.Close()
			must(must(file.Check(ctx, sales, "s", func(int64) {}))(t).Apply(ctx, "", func(int64) {}))(t)

			const largestCarts = 50
			together(t, many, func(i int) error {
				order, lines := sale.Request{Buyer: fmt.Sprint("u", i), ID: "1"}, skus[i:i+1]
				if i < largestCarts {
					lines = skus[i*80:][:sale.MaxLines]
				}
				for _, sku := range lines {
					order.Lines = append(order.Lines, sale.Line{SKU: sku, Quantity: 1})
				}
				_, err := sales.Order(ctx, "s", order)
				if err == nil {
					_, err = sales.Confirm(ctx, "s", order.Buyer, order.ID)
				}
				return err
			})
			if durability == sale.Committed {
				must(sales.Rebuild(ctx, "s", sale.RebuildOptions{}))(t)
			} else { // The audit then makes the index of SKUs anew.
				rdb := server.Client()
				indexes, _, err := rdb.ScanType(ctx, 0, "stockade:sale:*", 100, "zset").Result()
				must(rdb.Del(ctx, must(indexes, err)(t)...).Result())(t)
			}
			audit := must(sales.Audit(ctx, "s", sale.AuditOptions{}))(t)
			if audit.MismatchCount > 0 || audit.Orders != many || audit.Totals.Items != 2*many {
				t.Errorf("the audit has %d orders, %d items and the mismatches %q", audit.Orders, audit.Totals.Items, audit.Mismatches)
			}
			must(sales.Items(ctx, "s", sale.ItemQuery{SKUs: skus}))(t)
			must(sales.ScanOrders(ctx, "s", sale.Page{Limit: 10_000}))(t)
			must(0, sales.Delist(ctx, "s", skus))(t)
			must(0, sales.Delete(ctx, "s", sale.DeleteOptions{}))(t)
		})
	}
}

func TestLocksStayNarrow(t *testing.T) {
	t.Parallel()
	client := newClient(t, startNarrow(t, redistest.Start(t)).Client(), stockade.Config{})
	locks := must(lock.New(client, lock.Config{Lease: time.Hour}))(t)
	names := func(i int) []string { return []string{fmt.Sprint("own", i), "shared"} }
	together(t, many, func(i int) error {
		_, err := locks.Grant(ctx, names(i)[0], lock.Also("shared"), lock.Read(), lock.Owner(fmt.Sprint(i)))
		return err
	})
	if got := len(must(locks.Names(ctx))(t)); got != many+1 {
		t.Errorf("%d locks are held, want %d", got, many+1)
	}
	together(t, many, func(i int) error {
		_, err := locks.Renew(ctx, fmt.Sprint(i), time.Hour, names(i)...)
		return errors.Join(err, locks.Release(ctx, fmt.Sprint(i), names(i)...))
	})
}

func TestLimitsAndCountersStayNarrow(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(redistest.TB, ...string) *redistest.Server{"one server": redistest.Start, "slots": redistest.StartSlotEnforcing} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := newClient(t, startNarrow(t, start(t)).Client(), stockade.Config{})
			var rules []limit.Rule
			for i := range limit.MaxRules {
				rules = append(rules, limit.Rule{Name: fmt.Sprint("r", i), Limit: 1_000_000, Window: time.Hour})
			}
			rules[1].Key = "everyone" // Its slot is not the caller's.
			one, all := must(limit.New(client, limit.Config{Rules: rules[:1]}))(t), must(limit.New(client, limit.Config{Rules: rules}))(t)
			counter := must(limit.NewCounter(client, limit.CounterConfig{Name: "c"}))(t)
			together(t, many, func(i int) error { _, err := one.Take(ctx, fmt.Sprint(i), int64(1+i)); return err })
			together(t, many/limit.MaxRules, func(i int) error { _, err := all.Take(ctx, fmt.Sprint(i), 1, limit.ID("id")); return err })
			together(t, many, func(i int) error { _, err := counter.AddOnce(ctx, "key", fmt.Sprint(i), 1); return err })
			if got := must(counter.Get(ctx, "key"))(t).Value; got != many {
				t.Errorf("the counter is at %d, want %d", got, many)
			}
		})
	}
}

func TestAScriptWithTooManyArgumentsIsToldSo(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	run := func(client *stockade.Client, arguments int) error {
		count := must(must(script.New(client, script.Config{}))(t).Add("count.lua", []byte("-- @idempotent\nreturn redis.call('INCR', KEYS[1])")))(t)
		_, err := count.Run(ctx, []string{"runs"}, slices.Repeat([]string{"x"}, arguments))
		return err
	}
	limited := newClient(t, redistest.StartManaged(t, server).Client(), stockade.Config{})
	must(0, run(limited, 3994))(t)
	wantError(t, run(limited, 3995), stockade.ErrInvalid, "count.lua: the call has 3996 keys and arguments, and some managed servers take only 3995; split it")
	must(0, run(newClient(t, server.Client(), stockade.Config{}), many))(t)
	if got := server.Client().Get(ctx, "runs").Val(); got != "2" {
		t.Errorf("the script ran %s times, want 2", got)
	}
}
