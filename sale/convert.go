package sale

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/catalog"
	"github.com/stockade-go/stockade/sale/internal/codec"
)

func milliseconds(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMilli()
}

func timeOf(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

func durationOf(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// add appends an amount to the list of its kind, unless it is zero.
func (r *Returned) add(kind byte, name string, amount int64) {
	switch {
	case amount == 0:
	case kind == codec.KindItem:
		r.Lines = append(r.Lines, Line{SKU: name, Quantity: amount})
	case kind == codec.KindRestocked:
		r.Restocked = append(r.Restocked, Line{SKU: name, Quantity: amount})
	case kind == codec.KindDebit:
		r.Debits = append(r.Debits, Amount{Balance: name, Amount: amount})
	default:
		r.Credits = append(r.Credits, Amount{Balance: name, Amount: amount})
	}
}

func publicOrder(stored *journal.Order) Order {
	var bought, refunded Returned
	if len(stored.Lines) > 0 {
		bought.Lines = make([]Line, 0, len(stored.Lines))
	}
	for _, line := range stored.Lines {
		bought.add(codec.KindItem, line.SKU, line.Quantity)
		refunded.add(codec.KindItem, line.SKU, line.Refunded)
		refunded.add(codec.KindRestocked, line.SKU, line.Restocked)
	}
	for _, amount := range stored.Amounts {
		kind := byte(codec.KindDebit)
		if amount.Credit {
			kind = codec.KindCredit
		}
		bought.add(kind, amount.Balance, amount.Amount)
		refunded.add(kind, amount.Balance, amount.Refunded)
	}
	order := Order{
		Buyer: stored.Buyer, ID: stored.ID, State: State(stored.State), Revision: stored.Revision, PaymentID: stored.PaymentID,
		Lines: bought.Lines, Debits: bought.Debits, Credits: bought.Credits, CreatedAt: timeOf(stored.CreatedMS), ExpiresAt: timeOf(stored.ExpiresMS),
	}
	if len(refunded.Lines)+len(refunded.Debits)+len(refunded.Credits) > 0 {
		order.Refunded = new(refunded)
	}
	if stored.Meta != "" {
		order.Meta = json.RawMessage(stored.Meta)
	}
	return order
}

// currentOrder makes an overdue hold read as it will once it is swept.
func currentOrder(stored *journal.Order, nowMS int64) Order {
	order := publicOrder(stored)
	if order.State == Held && stored.ExpiresMS <= nowMS {
		order.State = Expired
		order.Revision++
	}
	return order
}

func publicItem(stored codec.Item) Item {
	item := Item{
		SKU: stored.SKU, Stock: stored.Declared + stored.Adjusted, Restocked: stored.Adjusted,
		Available: max(stored.Available, 0), Short: max(-stored.Available, 0), Held: stored.Held, Sold: stored.Sold,
		PerBuyer: stored.PerBuyer, StartsAt: timeOf(stored.StartsMS), EndsAt: timeOf(stored.EndsMS), Delisted: !stored.Listed,
	}
	if stored.Uses != "" {
		uses, _ := codec.DecodeTally(stored.Uses) // An order of the item reports any damage.
		for _, use := range uses {
			item.Uses = append(item.Uses, Line{SKU: use.Name, Quantity: use.Amount})
		}
	}
	return item
}

func catalogItems(specs []ItemSpec) []catalog.Item {
	items := make([]catalog.Item, len(specs))
	for i, spec := range specs {
		var uses []byte
		for _, use := range slices.SortedFunc(slices.Values(spec.Uses), bySKU) {
			uses = codec.AppendTally(uses, codec.KindItem, use.SKU, use.Quantity)
		}
		items[i] = catalog.Item{SKU: spec.SKU, Stock: spec.Stock, Definition: codec.Definition{
			PerBuyer: spec.PerBuyer, StartsMS: milliseconds(spec.StartsAt), EndsMS: milliseconds(spec.EndsAt), Uses: string(uses),
		}}
	}
	return items
}

// catalogSpec needs a valid spec that has its defaults.
func catalogSpec(spec Spec) catalog.Spec {
	result := catalog.Spec{PerBuyer: spec.PerBuyer, Items: catalogItems(spec.Items), Settings: codec.Settings{
		StartsMS: milliseconds(spec.StartsAt), EndsMS: milliseconds(spec.EndsAt), HoldMS: spec.Hold.Milliseconds(),
		MaxBacklog: spec.MaxBacklog, MaxHoldMS: spec.MaxHold.Milliseconds(), RetainMS: spec.Retain.Milliseconds(),
	}}
	for _, l := range spec.Limits {
		if l.By == byBuyer {
			l.By = ""
		}
		result.Limits = append(result.Limits, codec.Limit{Name: l.Name, Max: l.Max, By: l.By, Calendar: string(l.Calendar), Zone: l.Zone, SKUs: l.SKUs})
	}
	return result
}

// publicSale returns a sale's rules, without its items and totals.
func publicSale(fixed journal.Sale, state catalog.State) Sale {
	rules := state.Rules
	sale := Sale{
		Name: fixed.Name, Durability: Durability(fixed.Durability), Shards: fixed.Shards, Items: []Item{},
		Paused: rules.Paused, PerBuyer: state.PerBuyer, StartsAt: timeOf(rules.StartsMS), EndsAt: timeOf(rules.EndsMS),
		Hold: durationOf(rules.HoldMS), MaxHold: durationOf(rules.MaxHoldMS), Retain: durationOf(rules.RetainMS),
	}
	if sale.Durability != RedisOnly {
		sale.MaxBacklog = rules.MaxBacklog
	}
	for _, l := range state.Spec.Limits {
		limit := Limit{Name: l.Name, Max: l.Max, By: l.By, Calendar: Calendar(l.Calendar), Zone: l.Zone}
		if len(l.SKUs) > 0 {
			limit.SKUs = l.SKUs
		}
		sale.Limits = append(sale.Limits, limit)
	}
	return sale
}

// spec returns the spec of a sale with its Items.
func (sale Sale) spec() Spec {
	spec := Spec{
		Name: sale.Name, PerBuyer: sale.PerBuyer, Hold: sale.Hold, StartsAt: sale.StartsAt, EndsAt: sale.EndsAt, Durability: sale.Durability,
		Shards: sale.Shards, MaxBacklog: sale.MaxBacklog, MaxHold: sale.MaxHold, Retain: sale.Retain, Limits: sale.Limits,
	}
	for _, item := range sale.Items {
		spec.Items = append(spec.Items, item.Spec())
	}
	return spec
}
