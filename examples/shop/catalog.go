package main

import (
	"time"

	"github.com/stockade-go/stockade/sale"
)

// catalog is the whole shop: one sale with no end, in which a campaign is an item and a limit.
// A large shop keeps only the rules here, and loads its items with stockade sale import.
var catalog = sale.Spec{
	Name: "shop",
	Hold: 15 * time.Minute,
	Items: []sale.ItemSpec{
		{SKU: "phone", Stock: 1000},
		// The flash offer is 100 out of the real stock: each one also takes a phone.
		{SKU: "phone-flash", Stock: 100, PerBuyer: 1, Uses: []sale.Line{{SKU: "phone", Quantity: 1}}},
		{SKU: "charger", Stock: 5000},
		{SKU: "coupon-10", Stock: 10_000},
	},
	Limits: []sale.Limit{{Name: "monthly-coupon", Max: 1, SKUs: []string{"coupon-10"}, Calendar: sale.Month}},
}

// prices are in cents. They are the shop's own business: Stockade counts units and balances.
var prices = map[string]int64{"phone": 69_900, "phone-flash": 49_900, "charger": 1900, "coupon-10": -1000}

// wallet names the balance that holds a buyer's money, in cents.
const wallet = "wallet"
