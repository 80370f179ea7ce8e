package load

import (
	"time"

	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/sale"
)

const (
	plentiful = "socks"
	scarce    = "phone"    // sells out again after each restock or count
	bundle    = "gift-box" // uses a phone and two pairs of socks
	gone      = "console"  // never has any stock
	endless   = 1_000_000_000

	wallet = shoptraffic.Wallet
	points = "points"
	card   = "card"

	holdTime = 500 * time.Millisecond
	maxHold  = 2 * holdTime
	retain   = time.Second
	// afterRetiring is when a buyer comes back to an order that has probably retired.
	afterRetiring = 3 * retain
	// perBuyer is more than any one cart has, so only regulars run into it.
	perBuyer = 50
)

// shop has the ordinary items, and the regulars whom all callers share.
var shop = shoptraffic.New(shoptraffic.Config{Seed: 1, SKUs: 200, Buyers: 2000})

var (
	byBuyer = sale.Limit{Name: "phones", Max: 3, SKUs: []string{scarce, bundle}}
	byCard  = sale.Limit{Name: "phones-by-card", Max: 3, SKUs: []string{scarce, bundle}, By: card}
)

// WriteBehind is the one sale that may lose what it acknowledged.
var WriteBehind = stocked(sale.Spec{Name: "write-behind", Durability: sale.WriteBehind, Hold: holdTime, Limits: []sale.Limit{byBuyer, byCard}})

// Sales last for a whole round.
var Sales = []sale.Spec{
	stocked(sale.Spec{Name: "instant", Retain: retain, Limits: []sale.Limit{byBuyer, byCard}}),
	stocked(sale.Spec{Name: "held", Hold: holdTime, Limits: []sale.Limit{byBuyer, byCard}}),
	stocked(sale.Spec{Name: "sharded", Hold: holdTime, Retain: retain, Limits: []sale.Limit{byBuyer}, Shards: 3}),
	WriteBehind,
}

// PopUp is the sale that gets deleted and created again.
var PopUp = sale.Spec{Name: "pop-up", Items: []sale.ItemSpec{{SKU: plentiful, Stock: endless}}}

// PlainOrder returns a request that fits any of the sales.
func PlainOrder(buyer string) sale.Request {
	return sale.Request{Buyer: buyer, ID: "plain", Lines: []sale.Line{{SKU: plentiful, Quantity: 1}}}
}

func stocked(spec sale.Spec) sale.Spec {
	spec.PerBuyer, spec.MaxHold = perBuyer, maxHold
	spec.Items = shop.Spec(spec.Name, endless, 0).Items
	spec.Items = append(spec.Items,
		sale.ItemSpec{SKU: plentiful, Stock: endless},
		sale.ItemSpec{SKU: scarce, Stock: 200},
		sale.ItemSpec{SKU: gone},
		sale.ItemSpec{SKU: bundle, Stock: endless, Uses: []sale.Line{{SKU: scarce, Quantity: 1}, {SKU: plentiful, Quantity: 2}}},
	)
	return spec
}
