package ledger

import "github.com/stockade-go/stockade/ledger/internal/backend"

// The columns that the store writes. Each subpackage's migrations create them.
var (
	salesTable = table("stockade_sales", integer("sale_id"), text("name"), text("live_name"),
		text("key_prefix"), text("durability"), integer("shards"), timestamp("created_at"))
	cursorsTable = table("stockade_cursors", integer("sale_id"), integer("shard"), integer("order_base"))
	entriesTable = table("stockade_entries", integer("sale_id"), integer("shard"), integer("seq"), integer("part"),
		text("entry_id"), text("body"))

	ordersTable = table("stockade_orders", integer("order_no"), integer("sale_id"), text("buyer"), text("order_id"),
		text("state"), integer("revision"), timestamp("created_at"), timestamp("expires_at"), integer("first_seq"))
	linesTable = table("stockade_order_lines", integer("order_no"), text("sku"),
		integer("quantity"), integer("refunded"), integer("restocked"))
	amountsTable = table("stockade_order_amounts", integer("order_no"), text("kind"), text("balance"),
		integer("amount"), integer("refunded"))
	historyTable = table("stockade_order_history", integer("order_no"), integer("seq"))

	refundedLinesTable   = linesTable.Replacing(2)
	refundedAmountsTable = amountsTable.Replacing(3)

	itemsTable = table("stockade_items", integer("sale_id"), integer("shard"), text("sku"),
		integer("stock"), integer("available"), integer("held"), integer("sold")).Replacing(3)
	balancesTable = table("stockade_balances", integer("sale_id"), integer("shard"), text("buyer"), text("balance"),
		integer("amount")).Replacing(4)
	fieldsTable = table("stockade_fields", integer("sale_id"), integer("shard"), text("name"), text("value")).Replacing(3)
)

// The values of stockade_order_amounts.kind.
const (
	debit  = "debit"
	credit = "credit"
)

func table(name string, columns ...backend.Column) *backend.Table {
	return &backend.Table{Name: name, Columns: columns}
}

func integer(name string) backend.Column   { return backend.Column{Name: name, Kind: backend.Integer} }
func text(name string) backend.Column      { return backend.Column{Name: name, Kind: backend.Text} }
func timestamp(name string) backend.Column { return backend.Column{Name: name, Kind: backend.Time} }
