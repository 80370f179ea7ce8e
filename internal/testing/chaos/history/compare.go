package history

import "github.com/stockade-go/stockade/sale"

// CheckTold compares the whole record with what clients were told about this sale.
// It skips the calls in the times of doubt, and returns how many it checked.
func (r *Replay) CheckTold(orders []Order, changes []Change, doubt Times) (checked int64) {
	for sku := range r.items {
		if !r.inOrder() {
			r.checkStock(sku)
		}
	}
	for _, told := range orders {
		if told.Key.Sale != r.spec.Name || doubt.During(told.Call) {
			continue
		}
		checked++
		switch known := r.orders[told.Key]; {
		case told.State == "" && known == nil:
		case told.State == "":
			r.verdict.Addf(Phantom, "%v is %s, but its buyer was told at %s that it was not placed", told.Key, known.State, told.Call)
		case known == nil:
			r.verdict.Addf(Lost, "%v was acknowledged as %s at %s, and is gone", told.Key, told.State, told.Call)
		case told.Revision > int64(len(known.revisions)) || known.revisions[told.Revision-1] != revision{told.State, told.Digest}:
			r.verdict.Addf(Lost, "%+v was acknowledged, but the record has %v and %+v", told, known.revisions, *known.Order)
		}
	}
	for _, told := range changes {
		if told.Sale != r.spec.Name || doubt.During(told.Call) {
			continue
		}
		checked++
		if amount, recorded := r.changes[changeKey{told.Kind, told.ID}]; !recorded || amount != told.Amount {
			r.verdict.Addf(Lost, "%+v was acknowledged, but the record has %d", told, amount)
		}
	}
	return checked
}

// CheckItems compares the record with all the items that the sale shows.
func (r *Replay) CheckItems(items []sale.Item) {
	if len(items) != len(r.items) {
		r.verdict.Addf(Mismatch, "%s shows %d items, and its events %d", r.spec.Name, len(items), len(r.items))
	}
	for _, shown := range items {
		want := r.item(shown.SKU)
		sameCounts := shown.Stock == want.stock() && shown.Held == want.held && shown.Sold == want.sold
		if !sameCounts || shown.Available-shown.Short != want.stock()-want.taken() || shown.Delisted == want.listed {
			r.verdict.Addf(Mismatch, "%s shows %+v, but its events give %+v", r.spec.Name, shown, *want)
		}
	}
}

// Row is an order in the ledger's tables.
type Row struct {
	Key             OrderKey
	State           sale.State
	Revision, Units int64
	Meta, PaymentID string
}

func rowOf(key OrderKey, order *sale.Order) Row {
	row := Row{Key: key, State: order.State, Revision: order.Revision, Meta: string(order.Meta), PaymentID: order.PaymentID}
	for _, line := range order.Lines {
		row.Units += line.Quantity
	}
	return row
}

// CheckTables compares the record with the ledger's rows of orders and of balances.
func (r *Replay) CheckTables(orders []Row, balances map[Account]int64) {
	if len(orders) != len(r.orders) {
		r.verdict.Addf(Mismatch, "%s has %d orders in SQL and %d in its events", r.spec.Name, len(orders), len(r.orders))
	}
	for _, row := range orders {
		if known := r.orders[row.Key]; known == nil {
			r.verdict.Addf(Mismatch, "SQL has %+v, which has no events", row)
		} else if want := rowOf(row.Key, known.Order); row != want {
			r.verdict.Addf(Mismatch, "SQL has %+v, but the events give %+v", row, want)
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
