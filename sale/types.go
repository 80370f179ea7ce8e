package sale

import (
	"encoding/json"
	"time"
)

// Line is a number of units of one item.
type Line struct {
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
}

// Amount is a sum in one of a buyer's named balances, in its smallest unit.
type Amount struct {
	Balance string `json:"balance"`
	Amount  int64  `json:"amount"`
}

// Request asks for an order. All of it happens, or none.
type Request struct {
	Buyer string `json:"buyer"`
	// ID is yours to choose, and unique for the buyer. Repeating a request with
	// the same ID is safe.
	ID    string `json:"id"`
	Lines []Line `json:"lines"`
	// Debits are taken with the stock.
	Debits []Amount `json:"debits,omitempty"`
	// Credits are given when the order is sold.
	Credits []Amount `json:"credits,omitempty"`
	// Meta is a JSON object of up to 4 KiB. It comes back, without its white space, in the order and its events.
	Meta json.RawMessage `json:"meta,omitempty"`
	// Keys are what limits count by, such as a card or a device.
	Keys map[string]string `json:"keys,omitempty"`
	// Hold, unless zero, takes the place of the sale's.
	Hold time.Duration `json:"-"`
}

// Payment confirms an order, and names the payment that did.
type Payment struct {
	Buyer string `json:"buyer"`
	// ID is the order's.
	ID        string `json:"id"`
	PaymentID string `json:"payment_id,omitempty"`
}

// Amendment replaces the lines and amounts of a held order.
type Amendment struct {
	Buyer string `json:"buyer"`
	// ID is the order's.
	ID string `json:"id"`
	// Revision is the order's as the caller last saw it. It makes the amendment safe to repeat, and keeps a late one from undoing a newer.
	Revision int64    `json:"revision"`
	Lines    []Line   `json:"lines"`
	Debits   []Amount `json:"debits,omitempty"`
	Credits  []Amount `json:"credits,omitempty"`
}

// State is where an order stands.
type State string

const (
	// Held orders keep their stock until they are confirmed, cancelled or expire.
	Held State = "held"
	// Sold orders are paid for. A partial refund leaves an order Sold.
	Sold State = "sold"
	// Cancelled orders have given everything back.
	Cancelled State = "cancelled"
	// Expired orders have given everything back, but may still be confirmed.
	Expired State = "expired"
	// RefundDue orders were confirmed too late to get their stock. Return the payment.
	RefundDue State = "refund_due"
	// Refunded orders have had every unit refunded.
	Refunded State = "refunded"
	// Repaid orders were RefundDue, and have been marked as repaid.
	Repaid State = "repaid"
)

// Order is an order's current state. Lines and amounts are sorted by name, and
// those of one name are added up. A cancel that came before its order leaves a
// Cancelled one with no lines.
type Order struct {
	Buyer   string   `json:"buyer"`
	ID      string   `json:"id"`
	State   State    `json:"state"`
	Lines   []Line   `json:"lines,omitempty"`
	Debits  []Amount `json:"debits,omitempty"`
	Credits []Amount `json:"credits,omitempty"`
	// Refunded totals the order's refunds. It is nil if there are none.
	Refunded *Returned       `json:"refunded,omitempty"`
	Meta     json.RawMessage `json:"meta,omitempty"`
	// PaymentID is that of the first Payment that named one.
	PaymentID string `json:"payment_id,omitempty"`
	// Times are Redis's, in UTC, to the millisecond. ExpiresAt is zero without a hold.
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Revision is 1 for a new order and rises with each change.
	Revision int64 `json:"revision"`

	// Replayed means that the call had already taken effect. That may have been
	// through its own first attempt, if a reply was lost.
	Replayed bool `json:"replayed"`
	// Left is the stock available of each line's item, in the buyer's shard. Only Sales.Order sets it.
	Left []Line `json:"left,omitempty"`
}

// Returned is what refunds gave back.
type Returned struct {
	Lines []Line `json:"lines,omitempty"`
	// Restocked is the part of Lines that went back on sale.
	Restocked []Line `json:"restocked,omitempty"`
	// Debits went back to the buyer, and Credits were taken back.
	Debits  []Amount `json:"debits,omitempty"`
	Credits []Amount `json:"credits,omitempty"`
}

// Refund asks to undo a sold order, or the part of it that its lists name. The
// refund of an order's last unit also settles its remaining debits and credits.
type Refund struct {
	Buyer string `json:"buyer"`
	// ID is the order's.
	ID string `json:"id"`
	// RefundID is unique for the order, and makes the refund safe to repeat.
	RefundID string `json:"refund_id"`
	// All refunds all that remains, in place of the lists.
	All   bool   `json:"all,omitempty"`
	Lines []Line `json:"lines,omitzero"`
	// Debits go back to the buyer.
	Debits []Amount `json:"debits,omitzero"`
	// Credits are taken back, even if that leaves a negative balance.
	Credits []Amount `json:"credits,omitzero"`
	// Restock puts the units back on sale and frees the buyer's allowance.
	Restock bool `json:"restock,omitempty"`
}

// Grant changes a buyer's balance.
type Grant struct {
	Buyer string `json:"buyer"`
	// ID is unique for the buyer, and makes the grant safe to repeat.
	ID      string `json:"id"`
	Balance string `json:"balance"`
	// Amount is negative to withdraw, which may not overdraw.
	Amount int64 `json:"amount"`
}

// Granted is the answer to a Grant.
type Granted struct {
	// Amount is what the balance holds now.
	Amount   int64 `json:"amount"`
	Replayed bool  `json:"replayed"`
}

// Page asks for part of a long list.
type Page struct {
	// Cursor comes from the previous page. It is empty for the first.
	Cursor string
	// Limit is 500 by default, and at most 10,000.
	Limit int
}
