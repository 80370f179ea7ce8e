package ledger

import "github.com/stockade-go/stockade/ledger/internal/backend"

// The steps of a commit, in their order.
const (
	insertEntries = iota
	insertOrders
	insertLines
	insertAmounts
	insertUses
	updateOrders
	deleteLines
	deleteAmounts
	deleteUses
	reinsertLines
	reinsertAmounts
	reinsertUses
	replaceItems
	updateCounts
	replaceBalances
	replaceRecords
	deleteRecords
	stepCount
)

type columns = []backend.Column

// The columns that the store writes. Each subpackage's migrations create them.
var (
	entryColumns = columns{
		integer("seq"), integer("part"), text("entry_id"), integer("format"), integer("time_ms"), text("body"), binary("data"),
	}
	orderColumns = columns{
		text("state"), integer("revision"), optional(timestamp("expires_at")), optional(text("payment_id")), optional(binary("private_data")),
		// The entries that changed the order after first_seq. A column spares each confirm a row and its index.
		{Name: "later_seqs", Kind: backend.Text, Optional: true, Appended: true},
		// The rest never change.
		integer("sale_id"), text("buyer"), text("order_id"), timestamp("created_at"), optional(text("meta")), integer("first_seq"),
	}
	lineColumns   = columns{text("sku"), integer("quantity"), integer("refunded"), integer("restocked")}
	amountColumns = columns{text("kind"), text("balance"), integer("amount"), integer("refunded")}
	useColumns    = columns{text("sku"), text("used_sku"), integer("quantity")}
	itemColumns   = columns{
		text("sku"), integer("available"), integer("short"), integer("held"), integer("sold"),
		// The rest are not among journal.Counts.
		integer("stock"), {Name: "listed", Kind: backend.Boolean}, optional(binary("settings")),
	}
	balanceColumns = columns{text("buyer"), text("balance"), integer("amount")}
	recordColumns  = columns{binary("name"), binary("value"), integer("seq")}
)

var steps = [stepCount]backend.Table{
	insertEntries: {Name: "stockade_entries", Columns: entryColumns},

	insertOrders:  {Name: "stockade_orders", Owner: backend.OfNewOrder, Columns: orderColumns},
	insertLines:   {Name: "stockade_order_lines", Owner: backend.OfNewOrder, Columns: lineColumns},
	insertAmounts: {Name: "stockade_order_amounts", Owner: backend.OfNewOrder, Columns: amountColumns},
	insertUses:    {Name: "stockade_order_uses", Owner: backend.OfNewOrder, Columns: useColumns},

	updateOrders:    {Name: "stockade_orders", Owner: backend.OfChangedOrder, Action: backend.Update, Columns: orderColumns[:6]},
	deleteLines:     {Name: "stockade_order_lines", Owner: backend.OfChangedOrder, Action: backend.Delete},
	deleteAmounts:   {Name: "stockade_order_amounts", Owner: backend.OfChangedOrder, Action: backend.Delete},
	deleteUses:      {Name: "stockade_order_uses", Owner: backend.OfChangedOrder, Action: backend.Delete},
	reinsertLines:   {Name: "stockade_order_lines", Owner: backend.OfChangedOrder, Columns: lineColumns},
	reinsertAmounts: {Name: "stockade_order_amounts", Owner: backend.OfChangedOrder, Columns: amountColumns},
	reinsertUses:    {Name: "stockade_order_uses", Owner: backend.OfChangedOrder, Columns: useColumns},

	replaceItems:    {Name: "stockade_items", Action: backend.Replace, Columns: itemColumns, Key: 1},
	updateCounts:    {Name: "stockade_items", Action: backend.Update, Columns: itemColumns[:5], Key: 1},
	replaceBalances: {Name: "stockade_balances", Action: backend.Replace, Columns: balanceColumns, Key: 2},
	replaceRecords:  {Name: "stockade_records", Action: backend.Replace, Columns: recordColumns, Key: 1},
	deleteRecords:   {Name: "stockade_records", Action: backend.Delete, Columns: recordColumns[:1], Key: 1},
}

// The values of stockade_order_amounts.kind.
const (
	debit  = "debit"
	credit = "credit"
)

func integer(name string) backend.Column   { return backend.Column{Name: name, Kind: backend.Integer} }
func text(name string) backend.Column      { return backend.Column{Name: name, Kind: backend.Text} }
func binary(name string) backend.Column    { return backend.Column{Name: name, Kind: backend.Binary} }
func timestamp(name string) backend.Column { return backend.Column{Name: name, Kind: backend.Time} }

func optional(column backend.Column) backend.Column {
	column.Optional = true
	return column
}
