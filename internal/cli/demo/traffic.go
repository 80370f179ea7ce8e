package demo

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale"
)

// Traffic is made-up shoppers on three sales.
type Traffic struct {
	sales *sale.Sales
	// A shopper comes at most once in a tick, and all other times are counted in ticks.
	tick time.Duration
	// roundTicks bounds Redis's memory: after it the sales start afresh.
	roundTicks int
}

const (
	// TrafficTime bounds the ledger's file, which keeps the rows of every round.
	TrafficTime = 12 * time.Hour

	maxShoppers  = 512
	waveTicks    = 2000
	restockTicks = 750
	holdTicks    = 500
	regulars     = 3000
)

// NewTraffic creates the sales.
func NewTraffic(ctx context.Context, sales *sale.Sales) (*Traffic, error) {
	t := &Traffic{sales: sales, tick: 20 * time.Millisecond, roundTicks: 180_000}
	return t, t.apply(ctx)
}

func (t *Traffic) specs() []sale.Spec {
	return []sale.Spec{
		{Name: "flash", Hold: holdTicks * t.tick, PerBuyer: 3, Items: []sale.ItemSpec{
			{SKU: "phone", Stock: 60, PerBuyer: 1}, {SKU: "headphones", Stock: 400, PerBuyer: 2}, {SKU: "charger", Stock: 1500},
		}},
		{Name: "coupons", Durability: sale.WriteBehind, PerBuyer: 2, Items: []sale.ItemSpec{
			{SKU: "10-off-100", Stock: 2000, PerBuyer: 1}, {SKU: "free-shipping", Stock: 1000, PerBuyer: 1}, {SKU: "half-price", Stock: 25, PerBuyer: 1},
		}},
		{Name: "points-mall", Items: []sale.ItemSpec{{SKU: "mug", Stock: 500}, {SKU: "backpack", Stock: 120}}},
	}
}

func (t *Traffic) apply(ctx context.Context) error {
	for _, spec := range t.specs() {
		if _, err := t.sales.Apply(ctx, spec); err != nil {
			return err
		}
	}
	return nil
}

// Run returns when ctx ends, or after TrafficTime. Shoppers shrug off errors:
// whoever watches may pause, change or delete their sales.
func (t *Traffic) Run(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, TrafficTime)
	defer cancel()
	for t.round(ctx); ctx.Err() == nil; t.round(ctx) {
		for _, spec := range t.specs() {
			_ = t.sales.Delete(ctx, spec.Name, sale.DeleteOptions{})
		}
		_ = t.apply(ctx)
	}
}

func (t *Traffic) round(ctx context.Context) {
	var shoppers errgroup.Group
	shoppers.SetLimit(maxShoppers)
	specs := t.specs()
	visits := []func(context.Context, string, sale.Request){t.checkOut, t.claim, t.redeem}
	for tick := 1; tick <= t.roundTicks && engine.Sleep(ctx, t.tick) == nil; tick++ {
		if tick%restockTicks == 0 {
			t.restock(ctx, strconv.Itoa(tick))
		}
		if rand.Float64() > 0.65+0.35*math.Sin(2*math.Pi*float64(tick)/waveTicks) {
			continue
		}
		chosen := max(rand.IntN(5)-2, 0) // the flash sale draws most
		spec := specs[chosen]
		request := sale.Request{
			Buyer: buyerPrefix + strconv.Itoa(tick/10+rand.IntN(regulars)), ID: "cart-" + strconv.Itoa(tick),
			Lines: []sale.Line{{SKU: spec.Items[rand.IntN(len(spec.Items))].SKU, Quantity: 1 + rand.Int64N(8)/7}},
		}
		shoppers.TryGo(func() error {
			visits[chosen](ctx, spec.Name, request)
			return nil
		})
	}
	_ = shoppers.Wait()
}

func (t *Traffic) dawdle(ctx context.Context) bool {
	return engine.Sleep(ctx, rand.N(holdTicks/2*t.tick)) == nil
}

// checkOut orders, and then mostly pays. Some cancel, and some leave their hold to expire.
func (t *Traffic) checkOut(ctx context.Context, name string, request sale.Request) {
	if _, err := t.sales.Order(ctx, name, request); err != nil || !t.dawdle(ctx) {
		return
	}
	switch whim := rand.IntN(100); {
	case whim < 12:
		_, _ = t.sales.Cancel(ctx, name, request.Buyer, request.ID)
	case whim < 85:
		_, _ = t.sales.Confirm(ctx, name, request.Buyer, request.ID)
		if whim < 17 && t.dawdle(ctx) {
			_, _ = t.sales.Refund(ctx, name, sale.Refund{Buyer: request.Buyer, ID: request.ID, RefundID: "return-1", All: true, Restock: true})
		}
	}
}

func (t *Traffic) claim(ctx context.Context, name string, request sale.Request) {
	_, _ = t.sales.Order(ctx, name, request)
}

// redeem spends points, of which not everyone has enough.
func (t *Traffic) redeem(ctx context.Context, name string, request sale.Request) {
	_, _ = t.sales.Grant(ctx, name, sale.Grant{Buyer: request.Buyer, ID: "welcome", Balance: "points", Amount: 500})
	request.Debits = []sale.Amount{{Balance: "points", Amount: 300 * request.Lines[0].Quantity}}
	_, _ = t.sales.Order(ctx, name, request)
}

// restock brings back half the first stock of each item that has run out.
func (t *Traffic) restock(ctx context.Context, id string) {
	for _, spec := range t.specs() {
		current, _ := t.sales.Get(ctx, spec.Name)
		for _, item := range current.Items {
			if item.Available == 0 {
				_, _ = t.sales.Restock(ctx, spec.Name, sale.Restock{ID: item.SKU + "-" + id, SKU: item.SKU, Quantity: (item.Stock - item.Restocked) / 2})
			}
		}
	}
}
