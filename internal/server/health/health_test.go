package health

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

func TestMain(m *testing.M) { redistest.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, rdb redis.UniversalClient, prefix string) *sale.Sales {
	client, err := stockade.New(rdb, stockade.Config{Prefix: prefix, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	sales, err := sale.New(client, sale.Config{})
	must(t, err)
	return sales
}

func TestOpenMeansThatAnOrderSucceeds(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	sales := open(t, rdb, prefix)
	past, future := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	type items = []sale.ItemSpec
	gone := make(items, 2*pageSize)
	for i := range gone {
		gone[i] = sale.ItemSpec{SKU: fmt.Sprint("gone-", i)}
	}
	seat := sale.ItemSpec{SKU: "seat", Stock: 1, EndsAt: past}
	ticket := func(seats int64) sale.ItemSpec {
		return sale.ItemSpec{SKU: "a-ticket", Stock: 5, Uses: []sale.Line{{SKU: "seat", Quantity: seats}}}
	}
	for name, c := range map[string]struct {
		spec   sale.Spec
		pause  bool
		delist []string
		want   Phase
	}{
		"stock":            {spec: sale.Spec{Items: items{{SKU: "a"}, {SKU: "b", Stock: 1}}}, want: PhaseOpen},
		"no stock":         {spec: sale.Spec{Items: items{{SKU: "a"}}}, want: PhaseSoldOut},
		"early":            {spec: sale.Spec{StartsAt: future, Items: items{{SKU: "a", Stock: 1}}}, want: PhaseNotStarted},
		"late":             {spec: sale.Spec{EndsAt: past, Items: items{{SKU: "a", Stock: 1}}}, want: PhaseEnded},
		"paused":           {spec: sale.Spec{Items: items{{SKU: "a", Stock: 1}}}, pause: true, want: PhasePaused},
		"item early":       {spec: sale.Spec{Items: items{{SKU: "a"}, {SKU: "b", Stock: 1, StartsAt: future}}}, want: PhaseNotStarted},
		"item late":        {spec: sale.Spec{Items: items{seat}}, want: PhaseEnded},
		"delisted stock":   {spec: sale.Spec{Items: items{{SKU: "a"}, {SKU: "b", Stock: 1}}}, delist: []string{"b"}, want: PhaseSoldOut},
		"all delisted":     {spec: sale.Spec{Items: items{{SKU: "a", Stock: 1}}}, delist: []string{"a"}, want: PhaseEmpty},
		"uses enough":      {spec: sale.Spec{Items: items{seat, ticket(1)}}, want: PhaseOpen},
		"uses too many":    {spec: sale.Spec{Items: items{seat, ticket(2)}}, want: PhaseSoldOut},
		"large, last item": {spec: sale.Spec{Items: slices.Concat(gone, items{{SKU: "z", Stock: 1}})}, want: PhaseOpen},
		"large, far use":   {spec: sale.Spec{Items: slices.Concat(gone, items{seat, ticket(1)})}, want: PhaseOpen},
		"large, none":      {spec: sale.Spec{Items: slices.Concat(gone, items{seat})}, want: PhaseSoldOut},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			c.spec.Name, c.spec.Durability = name, sale.RedisOnly
			_, err := sales.Apply(ctx, c.spec)
			must(t, err)
			if c.pause {
				must(t, sales.Pause(ctx, name))
			}
			if c.delist != nil {
				must(t, sales.Delist(ctx, name, c.delist))
			}
			found, err := ReadSale(ctx, sales, name)
			if must(t, err); found.Phase != c.want || found.Status != fine {
				t.Fatalf("got %s and %v, want %s", found.Phase, found.Status, c.want)
			}
			page, err := sales.Items(ctx, name, sale.ItemQuery{Delisted: true, Page: sale.Page{Limit: 3}})
			must(t, err)
			phases, err := ItemPhases(ctx, sales, found, page.Items)
			must(t, err)
			for i, item := range page.Items {
				_, err := sales.Order(ctx, name, sale.Request{Buyer: "b", ID: item.SKU, Lines: []sale.Line{{SKU: item.SKU, Quantity: 1}}})
				answer := map[string]Phase{"": PhaseOpen, "unknown_item": PhaseDelisted}[stockade.Code(err)]
				if answer != phases[i] && stockade.Code(err) != string(phases[i]) {
					t.Errorf("%s is %s, and an order got %v", item.SKU, phases[i], err)
				}
			}
		})
	}
}

func TestOnlyTheSalesOfAFailingPrimaryAreDown(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, 3, 0, "--cluster-require-full-coverage", "no")
	sales := open(t, cluster.Client(), "")
	for _, name := range []string{"a", "b", "c", "d"} {
		_, err := sales.Apply(t.Context(), sale.Spec{Name: name, Durability: sale.RedisOnly, Items: []sale.ItemSpec{{SKU: "a", Stock: 7}}})
		must(t, err)
	}
	monitor, victim := NewMonitor(sales, new(sync.Map)), cluster.PrimaryFor("{a}")
	await := func(cause Cause) {
		t.Helper()
		must(t, testproc.Poll(t.Context(), func() error {
			survey := monitor.Survey()
			right := survey.Status.Cause == cause && len(survey.Sales) == 4
			for _, s := range survey.Sales {
				want := Cause("")
				if cluster.PrimaryFor("{"+s.Name+"}") == victim {
					want = cause
				}
				keepsFigures := s.Sale != nil && s.Sale.Totals.Stock == 7 && s.Stale == (want == RedisDown)
				right = right && s.Status.Cause == want && keepsFigures
			}
			if !right {
				return fmt.Errorf("want %q, got %+v", cause, survey)
			}
			return nil
		}))
	}
	await("")
	must(t, victim.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	await(OutOfMemory)
	victim.Kill()
	await(RedisDown)
}

func TestOnlyAWriteBehindSaleIsEndangeredByLag(t *testing.T) {
	t.Parallel()
	stores := JudgeStores(sale.Stores{Redis: []sale.StoreHealth{{Readable: true}}, Ledger: &sale.StoreHealth{Readable: true}})
	for _, c := range []struct {
		health sale.Health
		want   Cause
	}{
		{sale.Health{Durability: sale.WriteBehind, Backlog: 900, Lag: time.Second}, ""},
		{sale.Health{Durability: sale.WriteBehind, Backlog: 1, Lag: time.Minute}, LedgerLagging},
		{sale.Health{Durability: sale.Committed, Backlog: 1, Lag: time.Minute}, ""},
		{sale.Health{Durability: sale.Committed, Err: stockade.ErrUnavailable}, CannotCopy},
	} {
		if got := judgeSale(stores, Sale{Health: &c.health}); got.Cause != c.want {
			t.Errorf("%+v: got %v", c.health, got)
		}
	}
}
