package format1_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// oldSale is a sale that the release has written, and what the release said of it. Its name is its durability.
type oldSale struct {
	name   string
	shards int
	// spares are items that only make the sale larger.
	spares int
	writes []write
	buyers []string

	items    []sale.Item
	orders   []sale.Order
	balances map[string][]sale.Amount
	// feed is the events that SQL had, and cursor the place after the first few.
	feed   []sale.Event
	cursor string
}

const eventsBeforeCursor = 7

type write struct {
	path string
	body any
}

type orderKey struct {
	Buyer string `json:"buyer"`
	ID    string `json:"id"`
}

func oldSales(spares int) []*oldSale {
	return []*oldSale{
		{name: string(sale.RedisOnly), shards: 1, spares: spares},
		{name: string(sale.WriteBehind), shards: 1, spares: spares},
		{name: string(sale.Committed), shards: 3, spares: spares},
	}
}

func (o *oldSale) hasLedger() bool { return o.name != string(sale.RedisOnly) }

func (o *oldSale) route(method, path string) string { return method + " /v1/sales/" + o.name + path }

func (o *oldSale) write(r *release, path string, body any) {
	r.t.Helper()
	r.must(o.route("POST", path), body, nil)
	o.writes = append(o.writes, write{path, body})
}

func lines(sku string, quantity int64) []sale.Line {
	return []sale.Line{{SKU: sku, Quantity: quantity}}
}

var farFuture = time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)

func (o *oldSale) apply(r *release, hold string, moreSKUs ...string) {
	type object = map[string]any
	items := []object{
		{"sku": "phone", "stock": 100, "per_buyer": 4}, {"sku": "壳 a:1", "stock": 100, "ends_at": farFuture},
		{"sku": "last", "stock": 1}, {"sku": "plenty", "stock": 1_000_000},
	}
	for i := range o.spares {
		moreSKUs = append(moreSKUs, fmt.Sprint("spare ", i))
	}
	for _, sku := range moreSKUs {
		items = append(items, object{"sku": sku, "stock": 3})
	}
	r.must(o.route("PUT", ""), object{"durability": o.name, "shards": o.shards, "hold": hold, "per_buyer": 6, "items": items}, nil)
}

// create makes the records that need the rules to change: orders that expire, a late payment, a delisted item and a pause.
func (o *oldSale) create(r *release) {
	o.apply(r, "1ms", "dropped")
	for _, late := range []sale.Request{{Buyer: "slow", ID: "1", Lines: lines("phone", 1)}, {Buyer: "late", ID: "1", Lines: lines("last", 1)}} {
		o.write(r, "/orders", late)
	}
	o.apply(r, "1h")
	must(0, testproc.Poll(ctx, func() error {
		var now sale.Sale
		err := r.call(ctx, o.route("GET", ""), nil, &now)
		if err == nil && now.Items[0].Held+now.Items[2].Held > 0 {
			err = errors.New("the holds have not expired")
		}
		return err
	}))(r.t)
	o.write(r, "/orders", sale.Request{Buyer: "quick", ID: "1", Lines: lines("last", 1)})
	if err := r.call(ctx, o.route("POST", "/orders/confirm"), orderKey{"late", "1"}, nil); !strings.Contains(fmt.Sprint(err), "refund_due") {
		r.t.Fatalf("a late payment got %v", err)
	}
	r.must(o.route("POST", "/pause"), struct{}{}, nil)
	r.must(o.route("POST", "/resume"), struct{}{}, nil)
}

// trade makes every other kind of record. It leaves the buyer with 3 phones and 5 units in all.
func (o *oldSale) trade(r *release, buyer string) {
	o.buyers = append(o.buyers, buyer)
	wallet, points := []sale.Amount{{Balance: "wallet", Amount: 7}}, []sale.Amount{{Balance: "points", Amount: 3}}
	cart := slices.Concat(lines("phone", 2), lines("壳 a:1", 1))
	o.write(r, "/restock", sale.Restock{ID: buyer, SKU: "phone", Quantity: 5})
	o.write(r, "/balances/grant", sale.Grant{Buyer: buyer, ID: "in", Balance: "wallet", Amount: 30})
	o.write(r, "/balances/grant", sale.Grant{Buyer: buyer, ID: "out", Balance: "wallet", Amount: -2})
	for _, id := range []string{"refunded", "cancelled", "partly", "held"} {
		o.write(r, "/orders", sale.Request{Buyer: buyer, ID: id, Lines: cart, Debits: wallet, Credits: points})
		refund := sale.Refund{Buyer: buyer, ID: id, RefundID: "r", All: true, Restock: true}
		switch id {
		case "cancelled":
			o.write(r, "/orders/cancel", orderKey{buyer, id})
		case "partly":
			refund.All, refund.Lines, refund.Debits = false, lines("phone", 1), []sale.Amount{{Balance: "wallet", Amount: 2}}
			fallthrough
		case "refunded":
			o.write(r, "/orders/confirm", orderKey{buyer, id})
			o.write(r, "/orders/refund", refund)
		}
	}
	o.write(r, "/orders/cancel", orderKey{buyer, "blocked"})
}

// eventsOfATrade is one for each write.
const eventsOfATrade = 13

func (o *oldSale) fill(r *release) {
	o.create(r)
	for _, buyer := range []string{"u1", "u2", "u4", "买家 {3}"} {
		o.trade(r, buyer)
	}
	if !o.hasLedger() {
		return
	}
	r.must(o.route("GET", "/orders"), nil, nil) // which copies all to the ledger
	var first, rest sale.EventPage
	r.must(o.route("GET", fmt.Sprint("/events?limit=", eventsBeforeCursor)), nil, &first)
	r.must(o.route("GET", "/events?cursor="+first.Next), nil, &rest)
	o.feed, o.cursor = slices.Concat(first.Events, rest.Events), first.Next
}

func byKey(a, b sale.Order) int {
	return cmp.Or(cmp.Compare(a.Buyer, b.Buyer), cmp.Compare(a.ID, b.ID))
}

// remember asks Redis alone.
func (o *oldSale) remember(r *release) {
	var whole sale.Sale
	r.must(o.route("GET", ""), nil, &whole)
	var page sale.OrderPage
	r.must(o.route("GET", "/orders?from_redis=true"), nil, &page)
	o.items, o.orders, o.balances = whole.Items, slices.SortedFunc(slices.Values(page.Orders), byKey), map[string][]sale.Amount{}
	for _, buyer := range o.buyers {
		var answer struct{ Balances []sale.Amount }
		r.must(o.route("GET", "/balances?buyer="+url.QueryEscape(buyer)), nil, &answer)
		o.balances[buyer] = answer.Balances
	}
	same(r.t, "the number of orders", len(o.orders), 3+5*len(o.buyers))
}

func quietClient(t *testing.T, rdb redis.UniversalClient, timeout time.Duration) *stockade.Client {
	return must(stockade.New(rdb, stockade.Config{Prefix: prefix, Timeout: timeout, Logger: slog.New(slog.DiscardHandler)}))(t)
}

func (s stores) redis(t *testing.T) *redis.Client {
	options := must(redis.ParseURL(s.redisURL))(t)
	options.ReadTimeout = testproc.Patience
	rdb := redis.NewClient(options)
	t.Cleanup(func() { _ = rdb.Close() })
	return rdb
}

// open starts today's code, which migrates the tables.
func (s stores) open(t *testing.T) *sale.Sales {
	sales, _ := s.openWithClient(t)
	return sales
}

func (s stores) openWithClient(t *testing.T) (*sale.Sales, *stockade.Client) {
	db := must(ledgerdsn.Open(ctx, s.dsn, ledger.Config{MaxConnections: 4}))(t)
	client := quietClient(t, s.redis(t), time.Minute)
	t.Cleanup(func() { _ = errors.Join(client.Close(ctx), db.Close()) })
	return must(sale.New(client, sale.Config{Ledger: db, Passive: true}))(t), client
}

// wantWhole checks that today's code has all that the release had. It changes nothing.
func (o *oldSale) wantWhole(t *testing.T, sales *sale.Sales) {
	t.Helper()
	whole := must(sales.Get(ctx, o.name))(t)
	same(t, "the rules", []any{whole.Hold, whole.PerBuyer, whole.Paused, whole.Shards}, []any{time.Hour, 6, false, o.shards})
	same(t, "what was restocked", whole.Items[0].Restocked, int64(5*len(o.buyers)))
	whole.Items[0].Restocked = o.items[0].Restocked // The release may not say.
	same(t, "the items", whole.Items, o.items)
	same(t, "the dropped item", must(sales.Item(ctx, o.name, "dropped"))(t).Delisted, true)
	same(t, "the orders", slices.SortedFunc(slices.Values(must(sales.Orders(ctx, o.name, sale.Page{}))(t).Orders), byKey), o.orders)
	for buyer, want := range o.balances {
		same(t, "the balances", must(sales.Balances(ctx, o.name, buyer))(t), want)
		same(t, "a buyer's orders", len(must(sales.FindOrders(ctx, o.name, sale.OrderQuery{Buyer: buyer}))(t).Orders), 5)
		for sku, want := range map[string]string{"phone": `1 left of "phone"`, "plenty": "1 left across the sale"} {
			_, err := sales.Order(ctx, o.name, sale.Request{Buyer: buyer, ID: "more", Lines: lines(sku, 2)})
			same(t, "a limit", fmt.Sprint(err), "over the buyer's limit: "+want)
		}
	}
	for _, w := range o.writes {
		if !o.replays(t, sales, w) {
			t.Fatalf("%+v is not a replay", w)
		}
	}
	if o.hasLedger() {
		o.wantSameFeed(t, sales)
	}
	o.wantSound(t, sales)
}

func (o *oldSale) wantSound(t *testing.T, sales *sale.Sales) {
	t.Helper()
	same(t, "the audit", must(sales.Audit(ctx, o.name, sale.AuditOptions{}))(t).Mismatches, []string{})
}

func (o *oldSale) replays(t *testing.T, sales *sale.Sales, w write) bool {
	switch body := w.body.(type) {
	case sale.Request:
		return must(sales.Order(ctx, o.name, body))(t).Replayed
	case sale.Refund:
		return must(sales.Refund(ctx, o.name, body))(t).Replayed
	case sale.Grant:
		return must(sales.Grant(ctx, o.name, body))(t).Replayed
	case sale.Restock:
		return must(sales.Restock(ctx, o.name, body))(t).Replayed
	}
	settle, key := sales.Confirm, w.body.(orderKey)
	if w.path == "/orders/cancel" {
		settle = sales.Cancel
	}
	return must(settle(ctx, o.name, key.Buyer, key.ID))(t).Replayed
}

// wantSameFeed allows for the trade that the release could not copy.
func (o *oldSale) wantSameFeed(t *testing.T, sales *sale.Sales) {
	t.Helper()
	byID := func(a, b sale.Event) int { return cmp.Compare(a.ID, b.ID) }
	for cursor, want := range map[string][]sale.Event{"": o.feed, o.cursor: o.feed[eventsBeforeCursor:]} {
		got := must(sales.Events(ctx, o.name, sale.Page{Cursor: cursor}))(t).Events
		if slices.Contains(o.buyers, uncopiedBuyer) {
			same(t, "the number of events", len(got), len(want)+eventsOfATrade)
			got = got[:len(want)]
		}
		same(t, "the feed", slices.SortedFunc(slices.Values(got), byID), slices.SortedFunc(slices.Values(want), byID))
	}
	for _, buyer := range o.buyers {
		var kinds []sale.EventKind
		for _, event := range must(sales.History(ctx, o.name, buyer, "partly"))(t) {
			kinds = append(kinds, event.Kind)
		}
		same(t, "a history", kinds, []sale.EventKind{sale.EventHeld, sale.EventSold, sale.EventRefunded})
	}
}
