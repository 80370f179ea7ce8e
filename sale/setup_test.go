package sale_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

func TestMain(m *testing.M) { redistest.Main(m) }

var (
	ctx            = context.Background()
	ledgerDefaults ledger.Config
)

// A layout is a durability and a number of shards.
type layout struct {
	durability sale.Durability
	shards     int
}

var (
	redisOnly = layout{sale.RedisOnly, 1}
	committed = layout{sale.Committed, 1}
	layouts   = []layout{redisOnly, committed, {sale.WriteBehind, 1}, {sale.Committed, 3}}
)

func (l layout) String() string { return fmt.Sprint(l.durability, "-", l.shards) }

// A shop is Sales with a clock of its own, and one sale.
type shop struct {
	*sale.Sales
	t      *testing.T
	rdb    redis.UniversalClient
	client *stockade.Client
	prefix string
	dsn    string
	ledger *ledger.Ledger
	layout layout
	name   string
	nowMS  *atomic.Int64
}

const startMS = 1_800_000_000_000

func newClock() *atomic.Int64 {
	nowMS := new(atomic.Int64)
	nowMS.Store(startMS)
	return nowMS
}

func newShop(t *testing.T, rdb redis.UniversalClient, prefix string, l layout) *shop {
	t.Helper()
	s := &shop{t: t, rdb: rdb, prefix: prefix, layout: l, name: "sale", nowMS: newClock()}
	if l.durability != sale.RedisOnly {
		s.dsn = sqltest.NewSQLite(t)
	}
	return s.open(ledger.Config{})
}

// open returns the same shop as another process would have it.
func (s *shop) open(config ledger.Config) *shop {
	s.t.Helper()
	other, saleConfig := *s, sale.Config{Passive: true}
	if s.dsn != "" {
		l := must(sqlite.Open(ctx, s.dsn, config))(s.t)
		s.t.Cleanup(func() { _ = l.Close() })
		other.ledger, saleConfig.Ledger = l, l
	}
	other.client = newClient(s.t, s.rdb, stockade.Config{Prefix: s.prefix, Timeout: 30 * time.Second})
	if s.nowMS != nil {
		(*engine.Engine)(other.client).SetTestClock(s.now)
	}
	other.Sales = must(sale.New(other.client, saleConfig))(s.t)
	return &other
}

func newClient(t *testing.T, rdb redis.UniversalClient, config stockade.Config) *stockade.Client {
	t.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	client := must(stockade.New(rdb, config))(t)
	t.Cleanup(func() { _ = client.Close(ctx) })
	return client
}

// liveShop has the server's clock, and so the engine's deadlines.
func liveShop(t *testing.T, rdb redis.UniversalClient, config stockade.Config) *shop {
	t.Helper()
	client := newClient(t, rdb, config)
	return &shop{
		Sales: must(sale.New(client, sale.Config{Passive: true}))(t),
		t:     t, rdb: rdb, client: client, prefix: (*engine.Engine)(client).Config().Prefix, layout: redisOnly, name: "sale",
	}
}

func sharedShop(t *testing.T, l layout) *shop {
	t.Helper()
	rdb, prefix := redistest.Shared(t)
	return newShop(t, rdb, prefix, l)
}

// everywhere runs a test in every layout on every kind of deployment.
func everywhere(t *testing.T, test func(t *testing.T, s *shop)) {
	t.Parallel()
	for _, l := range layouts {
		t.Run(l.String(), func(t *testing.T) {
			t.Parallel()
			redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient, prefix string) { test(t, newShop(t, rdb, prefix, l)) })
		})
	}
}

// eachLayout runs a test in every layout on one server.
func eachLayout(t *testing.T, test func(t *testing.T, s *shop)) {
	t.Parallel()
	for _, l := range layouts {
		t.Run(l.String(), func(t *testing.T) {
			t.Parallel()
			test(t, sharedShop(t, l))
		})
	}
}

func (s *shop) spec(spec sale.Spec) sale.Spec {
	spec.Name, spec.Durability, spec.Shards = s.name, s.layout.durability, s.layout.shards
	return spec
}

func (s *shop) apply(spec sale.Spec) sale.Sale {
	s.t.Helper()
	return must(s.Apply(ctx, s.spec(spec)))(s.t)
}

func phones(stock, perBuyer int64, hold time.Duration) sale.Spec {
	return sale.Spec{Items: []sale.ItemSpec{{SKU: "phone", Stock: stock, PerBuyer: perBuyer}}, Hold: hold}
}

func linesOf(sku string, quantity int64) []sale.Line {
	return []sale.Line{{SKU: sku, Quantity: quantity}}
}

func (s *shop) buy(buyer, id string, quantity int64) (sale.Order, error) {
	return s.Order(ctx, s.name, sale.Request{Buyer: buyer, ID: id, Lines: linesOf("phone", quantity)})
}

func (s *shop) now() time.Time { return time.UnixMilli(s.nowMS.Load()) }

func (s *shop) advance(d time.Duration) { s.nowMS.Add(d.Milliseconds()) }

func (s *shop) key() string { return s.prefix + "sale:{" + s.name + "}" }

// wantCounts checks the first item's available, held and sold units, and audits the sale.
func (s *shop) wantCounts(available, held, sold int64) {
	s.t.Helper()
	item := s.wantSound().Items[0]
	equal(s.t, [3]int64{item.Available, item.Held, item.Sold}, [3]int64{available, held, sold})
}

func (s *shop) wantSound() sale.Audit {
	s.t.Helper()
	audit := must(s.Audit(ctx, s.name, sale.AuditOptions{}))(s.t)
	equal(s.t, audit.Mismatches, []string{})
	equal(s.t, audit.Recounted, true)
	return audit
}

// crowd runs count calls at once, and counts their errors' codes; "" is success.
func crowd(count int, call func(i int) error) map[string]int {
	var mu sync.Mutex
	var group sync.WaitGroup
	codes := map[string]int{}
	for i := range count {
		group.Go(func() {
			err := call(i)
			code := stockade.Code(err)
			if err != nil && !errors.Is(err, stockade.ErrRefused) {
				code = err.Error()
			}
			mu.Lock()
			defer mu.Unlock()
			codes[code]++
		})
	}
	group.Wait()
	return codes
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	is(t, testproc.Poll(ctx, func() error {
		if holds() {
			return nil
		}
		return errors.New("waited in vain until " + what)
	}), nil)
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) func(failer) T {
	return func(t failer) T {
		t.Helper()
		is(t, err, nil)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func is(t failer, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func equal[T any](t failer, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}
