package history

import (
	"encoding/json"
	"slices"

	"github.com/stockade-go/stockade/sale"
)

// OfferStock is what every item that is not in the spec is listed with. The feed names such items, but not their stock.
const OfferStock = 30

// Replay works a sale out anew from its record, and checks each step. It shares no code with package sale.
type Replay struct {
	verdict *Verdict
	spec    sale.Spec

	orders   map[OrderKey]*life
	changes  map[changeKey]int64
	refunds  map[string]bool
	items    map[string]*item
	limits   []sale.Limit
	used     map[allowance]int64
	balances map[Account]int64
}

// Account is one balance of a buyer.
type Account struct{ Buyer, Balance string }

type changeKey struct {
	kind sale.EventKind
	id   string
}

// allowance is what a limit leaves to one buyer, or to one value of a key.
type allowance struct{ limit, owner string }

type item struct {
	declared, adjusted int64
	held, sold         int64
	uses               []sale.Line
	listed, inSpec     bool
}

func (i *item) stock() int64 { return i.declared + i.adjusted }
func (i *item) taken() int64 { return i.held + i.sold }

// life is an order as it stands, and what it was at each revision.
type life struct {
	*sale.Order
	revisions []revision
}

type revision struct {
	state  sale.State
	digest uint64
}

// NewReplay starts from an empty sale. The feed does not tell all, so the sale's users keep to some rules:
//   - Grants and refunds all have different ids.
//   - An order's meta is a copy of its keys.
//   - Only items of the spec use others, and those use none. No limit has a calendar.
//   - With shards, whose events have no order, an item is counted only before its first order.
func NewReplay(verdict *Verdict, spec sale.Spec) *Replay {
	r := &Replay{
		verdict: verdict, spec: spec, orders: map[OrderKey]*life{}, changes: map[changeKey]int64{}, refunds: map[string]bool{},
		items: map[string]*item{}, limits: slices.Clone(spec.Limits), used: map[allowance]int64{}, balances: map[Account]int64{},
	}
	if spec.PerBuyer > 0 {
		r.limits = append(r.limits, sale.Limit{Name: "per_buyer", Max: spec.PerBuyer})
	}
	for _, declared := range spec.Items {
		r.items[declared.SKU] = &item{declared: declared.Stock, uses: declared.Uses, listed: true, inSpec: true}
	}
	return r
}

func (r *Replay) inOrder() bool { return r.spec.Shards <= 1 }

func (r *Replay) item(sku string) *item {
	if r.items[sku] == nil {
		r.items[sku] = &item{}
	}
	return r.items[sku]
}

// Apply takes in the next event.
func (r *Replay) Apply(event sale.Event) {
	switch {
	case event.Grant != nil:
		r.change(sale.EventGranted, event.Grant.ID, event.Grant.Amount)
		r.balances[Account{event.Grant.Buyer, event.Grant.Balance}] += event.Grant.Amount
	case event.Restock != nil:
		r.change(sale.EventRestocked, event.Restock.ID, event.Restock.Quantity)
		r.item(event.Restock.SKU).adjusted += event.Restock.Quantity
	case event.Count != nil:
		r.change(sale.EventCounted, event.Count.ID, event.Count.OnHand)
		counted := r.item(event.Count.SKU)
		if counted.adjusted = event.Count.OnHand - counted.declared; r.inOrder() {
			counted.adjusted += counted.sold
		}
	case event.Order != nil:
		r.step(event)
	}
	for _, sku := range event.SKUs {
		if offer := r.item(sku); !offer.inSpec {
			r.changes[changeKey{event.Kind, sku}] = 0
			offer.declared, offer.listed = OfferStock, event.Kind != sale.EventDelisted
		}
	}
	if event.Refund != nil {
		if r.refunds[event.Refund.RefundID] {
			r.verdict.Addf(Twice, "%s has the refund %s twice", r.spec.Name, event.Refund.RefundID)
		}
		r.refunds[event.Refund.RefundID] = true
	}
}

func (r *Replay) change(kind sale.EventKind, id string, amount int64) {
	if _, seen := r.changes[changeKey{kind, id}]; seen {
		r.verdict.Addf(Twice, "%s has %s %s twice", r.spec.Name, kind, id)
	}
	r.changes[changeKey{kind, id}] = amount
}

func (r *Replay) step(event sale.Event) {
	order := event.Order
	key := OrderKey{r.spec.Name, order.Buyer, order.ID}
	known := r.orders[key]
	if known == nil {
		known = &life{Order: &sale.Order{}}
		r.orders[key] = known
	}
	if order.Revision != known.Revision+1 {
		r.verdict.Addf(Twice, "%v has revision %d after %d", key, order.Revision, known.Revision)
	} else if broken := r.brokenRule(known.Order, event); broken != "" {
		r.verdict.Addf(IllegalChange, "%v %s: %s took it from %+v to %+v", key, broken, event.Kind, *known.Order, *order)
	}

	// A count may leave an item short, so only a step that takes more is at fault.
	var more gains
	r.count(known.Order, -1, &more)
	r.count(order, 1, &more)
	known.Order, known.revisions = order, append(known.revisions, revision{order.State, Digest(order)})
	for _, gained := range more.units {
		if gained.amount > 0 && r.inOrder() {
			r.checkStock(gained.of)
		}
	}
	for _, gained := range more.allowances {
		if has := r.used[gained.of.allowance]; gained.amount > 0 && has > gained.of.max {
			r.verdict.Addf(OverLimit, "with %v, %v has %d units of %d", key, gained.of.allowance, has, gained.of.max)
		}
	}
	for _, debit := range order.Debits {
		if left := r.balances[Account{order.Buyer, debit.Balance}]; left < 0 {
			r.verdict.Addf(OverLimit, "with %v the buyer has %d in %s", key, left, debit.Balance)
		}
	}
}

// gains are what one step takes more of.
type gains struct {
	units      tally[string]
	allowances tally[cappedAllowance]
}

type cappedAllowance struct {
	allowance
	max int64
}

// tally is a map for a few keys.
type tally[K comparable] []struct {
	of     K
	amount int64
}

func (t *tally[K]) add(of K, amount int64) {
	for i := range *t {
		if (*t)[i].of == of {
			(*t)[i].amount += amount
			return
		}
	}
	*t = append(*t, tally[K]{{of, amount}}...)
}

// count adds or takes off what an order keeps in its state.
func (r *Replay) count(order *sale.Order, sign int64, more *gains) {
	paid := order.State == sale.Sold || order.State == sale.Refunded
	if !paid && order.State != sale.Held {
		return
	}
	take := func(sku string, units int64) {
		if more.units.add(sku, units); paid {
			r.item(sku).sold += units
		} else {
			r.item(sku).held += units
		}
	}
	units := func(lines []sale.Line, sign int64) {
		for _, line := range lines {
			take(line.SKU, sign*line.Quantity)
			for _, used := range r.item(line.SKU).uses {
				take(used.SKU, sign*line.Quantity*used.Quantity)
			}
			r.charge(order, line.SKU, sign*line.Quantity, more)
		}
	}
	money := func(amounts []sale.Amount, sign int64) {
		for _, amount := range amounts {
			r.balances[Account{order.Buyer, amount.Balance}] += sign * amount.Amount
		}
	}
	units(order.Lines, sign)
	money(order.Debits, -sign)
	if paid {
		money(order.Credits, sign)
	}
	if back := order.Refunded; back != nil {
		units(back.Restocked, -sign)
		money(back.Debits, sign)
		money(back.Credits, -sign)
	}
}

func (r *Replay) charge(order *sale.Order, sku string, units int64, more *gains) {
	for _, limit := range r.limits {
		if len(limit.SKUs) > 0 && !slices.Contains(limit.SKUs, sku) {
			continue
		}
		charged := allowance{limit.Name, order.Buyer}
		if limit.By != "" {
			var keys map[string]string
			if json.Unmarshal(order.Meta, &keys) != nil || keys[limit.By] == "" {
				r.verdict.Addf(IllegalChange, "%+v of %s lacks the key %s", *order, r.spec.Name, limit.By)
			}
			charged.owner = keys[limit.By]
		}
		r.used[charged] += units
		more.allowances.add(cappedAllowance{charged, limit.Max}, units)
	}
}

func (r *Replay) checkStock(sku string) {
	if item := r.items[sku]; item.taken() > item.stock() {
		r.verdict.Addf(Oversold, "%s has orders for %d of its %d %s", r.spec.Name, item.taken(), item.stock(), sku)
	}
}
