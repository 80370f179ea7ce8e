package shoptraffic

import (
	"cmp"
	"fmt"

	"github.com/stockade-go/stockade/sale"
)

// Totals is what settled checkouts leave in a store. A missing key counts as 0.
type Totals struct {
	Orders map[string]int64 // by sale.State
	Taken  map[string]int64 // units off the shelf, by SKU
	Spent  map[string]int64 // out of the Wallet, by buyer
}

// NewTotals returns the totals of no checkout.
func NewTotals() Totals {
	return Totals{Orders: map[string]int64{}, Taken: map[string]int64{}, Spent: map[string]int64{}}
}

// Add counts a checkout that was accepted and then settled.
func (t Totals) Add(c Checkout) {
	t.Orders[string(c.FinalState())]++
	if c.Cancels {
		return
	}
	for _, line := range c.Lines {
		t.Taken[line.SKU] += line.Quantity
	}
	t.Spent[c.Buyer] += c.Debit()
}

// FinalState returns the state in which the checkout leaves its order.
func (c Checkout) FinalState() sale.State {
	if c.Cancels {
		return sale.Cancelled
	}
	return sale.Sold
}

// Check returns an error that names one difference from the stored totals, if there is any.
func (t Totals) Check(stored Totals) error {
	return cmp.Or(
		compare("orders in state", t.Orders, stored.Orders),
		compare("units taken of", t.Taken, stored.Taken),
		compare("money spent by", t.Spent, stored.Spent),
	)
}

func compare(what string, want, stored map[string]int64) error {
	for _, side := range []map[string]int64{want, stored} {
		for key := range side {
			if stored[key] != want[key] {
				return fmt.Errorf("%s %q: the store has %d, and the checkouts add up to %d", what, key, stored[key], want[key])
			}
		}
	}
	return nil
}
