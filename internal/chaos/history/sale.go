package history

import "github.com/stockade-go/stockade/sale"

// Replay works a sale out anew from its record, and checks each step. It shares no code with package sale.
type Replay struct {
	verdict *Verdict
	spec    sale.Spec

	orders   map[OrderKey]*life
	changes  map[string]int64 // grants and restocks, by id
	refunds  map[string]bool
	stock    map[string]int64
	taken    map[string]int64 // held or sold, by SKU
	byBuyer  map[string]int64
	balances map[Account]int64
}

// Account is one balance of a buyer.
type Account struct{ Buyer, Balance string }

// life is an order as it stands, and its state at each revision.
type life struct {
	sale.Order
	states []sale.State
}

// NewReplay starts from an empty sale. Its grants and restocks must all have different ids.
func NewReplay(verdict *Verdict, spec sale.Spec) *Replay {
	r := &Replay{
		verdict: verdict, spec: spec, orders: map[OrderKey]*life{}, changes: map[string]int64{}, refunds: map[string]bool{},
		stock: map[string]int64{}, taken: map[string]int64{}, byBuyer: map[string]int64{}, balances: map[Account]int64{},
	}
	for _, item := range spec.Items {
		r.stock[item.SKU] = item.Stock
	}
	return r
}

// Apply takes in the next event.
func (r *Replay) Apply(event sale.Event) {
	switch {
	case event.Grant != nil:
		r.change(event.Grant.ID, event.Grant.Amount)
		r.balances[Account{event.Grant.Buyer, event.Grant.Balance}] += event.Grant.Amount
	case event.Restock != nil:
		r.change(event.Restock.ID, event.Restock.Quantity)
		r.stock[event.Restock.SKU] += event.Restock.Quantity
	case event.Order != nil:
		r.step(event.Order)
	}
	if event.Refund != nil {
		if r.refunds[event.Refund.RefundID] {
			r.verdict.Addf(Twice, "%s has the refund %s twice", r.spec.Name, event.Refund.RefundID)
		}
		r.refunds[event.Refund.RefundID] = true
	}
}

func (r *Replay) change(id string, amount int64) {
	if _, seen := r.changes[id]; seen {
		r.verdict.Addf(Twice, "%s has the change %s twice", r.spec.Name, id)
	}
	r.changes[id] = amount
}

func (r *Replay) step(order *sale.Order) {
	key := OrderKey{r.spec.Name, order.Buyer, order.ID}
	known := r.orders[key]
	if known == nil {
		known = &life{}
		r.orders[key] = known
	}
	if order.Revision != known.Revision+1 {
		r.verdict.Addf(Twice, "%v has revision %d after %d", key, order.Revision, known.Revision)
	}
	r.count(&known.Order, -1)
	r.count(order, 1)
	known.Order, known.states = *order, append(known.states, order.State)

	if has := r.byBuyer[order.Buyer]; has > r.spec.PerBuyer {
		r.verdict.Addf(OverLimit, "with %v the buyer has %d units of %d", key, has, r.spec.PerBuyer)
	}
	for _, debit := range order.Debits {
		if left := r.balances[Account{order.Buyer, debit.Balance}]; left < 0 {
			r.verdict.Addf(OverLimit, "with %v the buyer has %d in %s", key, left, debit.Balance)
		}
	}
	// The events of different shards have no order.
	if r.spec.Shards <= 1 {
		r.checkStock()
	}
}

// count adds or takes off what an order keeps in its state.
func (r *Replay) count(order *sale.Order, sign int64) {
	paid := order.State == sale.Sold || order.State == sale.Refunded
	if !paid && order.State != sale.Held {
		return
	}
	units := func(lines []sale.Line, sign int64) {
		for _, line := range lines {
			r.taken[line.SKU] += sign * line.Quantity
			r.byBuyer[order.Buyer] += sign * line.Quantity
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

func (r *Replay) checkStock() {
	for _, item := range r.spec.Items {
		if taken, stock := r.taken[item.SKU], r.stock[item.SKU]; taken > stock {
			r.verdict.Addf(Oversold, "%s has orders for %d of its %d %s", r.spec.Name, taken, stock, item.SKU)
		}
	}
}

// Units is the size of an order.
func Units(order sale.Order) (units int64) {
	for _, line := range order.Lines {
		units += line.Quantity
	}
	return units
}

// CheckTold compares the whole record with what clients were told about this sale.
func (r *Replay) CheckTold(orders []Order, changes []Change) {
	r.checkStock()
	for _, told := range orders {
		switch known := r.orders[told.Key]; {
		case told.Key.Sale != r.spec.Name, told.State == "" && known == nil:
		case told.State == "":
			r.verdict.Addf(Phantom, "%v is %s, but its buyer was told that it was not placed", told.Key, known.State)
		case known == nil:
			r.verdict.Addf(Lost, "%v was acknowledged as %s, and is gone", told.Key, told.State)
		case told.Revision > int64(len(known.states)) || known.states[told.Revision-1] != told.State ||
			known.CreatedAt.UnixMilli() != told.CreatedMS || Units(known.Order) != told.Units:
			r.verdict.Addf(Lost, "%+v was acknowledged, but the record has %v and %+v", told, known.states, known.Order)
		}
	}
	for _, told := range changes {
		if told.Sale == r.spec.Name && r.changes[told.ID] != told.Amount {
			r.verdict.Addf(Lost, "%+v was acknowledged, but the record has %d", told, r.changes[told.ID])
		}
	}
}

// CheckItems compares the record with the counts that the sale shows.
func (r *Replay) CheckItems(items []sale.Item) {
	for _, item := range items {
		if stock, taken := r.stock[item.SKU], r.taken[item.SKU]; item.Stock != stock || item.Held+item.Sold != taken || item.Available != stock-taken {
			r.verdict.Addf(Mismatch, "%s shows %+v, but its events take %d of %d", r.spec.Name, item, taken, stock)
		}
	}
}

// CheckTables compares the record with the ledger's rows of orders and of balances.
func (r *Replay) CheckTables(orders []Order, balances map[Account]int64) {
	if len(orders) != len(r.orders) {
		r.verdict.Addf(Mismatch, "%s has %d orders in SQL and %d in its events", r.spec.Name, len(orders), len(r.orders))
	}
	for _, row := range orders {
		if known := r.orders[row.Key]; known == nil || known.State != row.State || known.Revision != row.Revision || Units(known.Order) != row.Units {
			r.verdict.Addf(Mismatch, "SQL has %+v, but the events give %+v", row, known)
		}
	}
	for account := range balances {
		r.balances[account] += 0
	}
	for account, amount := range r.balances {
		if balances[account] != amount {
			r.verdict.Addf(Mismatch, "%s has %d for %v in SQL, but its events give %d", r.spec.Name, balances[account], account, amount)
		}
	}
}
