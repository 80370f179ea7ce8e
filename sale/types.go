package sale

import "time"

// Durability says when a write is acknowledged. It is fixed when a sale is created.
type Durability string

const (
	// Committed is the default. It returns once the write is in the ledger. Nothing
	// that was acknowledged is lost, whatever happens to Redis.
	Committed Durability = "committed"
	// WriteBehind returns once Redis and its replicas have the write. If they
	// lose it before it is copied to the ledger, it is gone.
	WriteBehind Durability = "write-behind"
	// RedisOnly has no ledger. The sale loses as much as Redis does.
	RedisOnly Durability = "redis-only"
)

// Spec declares a sale. A zero limit or time means that there is none.
type Spec struct {
	Name  string
	Items []ItemSpec
	// PerBuyer is the most units that one buyer may have, across all items.
	PerBuyer int64
	// Hold is how long an order keeps its stock while it awaits Confirm. With
	// none, an order is sold at once.
	Hold time.Duration
	// Orders are taken from StartsAt until just before EndsAt, by Redis's clock.
	StartsAt, EndsAt time.Time
	Durability       Durability
	// Shards spreads the sale over that many Cluster slots. It needs a ledger,
	// and is fixed when the sale is created. The default is 1.
	Shards int
	// MaxBacklog is how many events of a shard may await the ledger before
	// writes get ErrBacklogFull. The default is 1,000,000.
	MaxBacklog int64
}

// ItemSpec declares an item. A coupon is an item too.
type ItemSpec struct {
	SKU string
	// Stock does not count restocks, which are added to it.
	Stock int64
	// PerBuyer is the most units of this item that one buyer may have.
	PerBuyer int64
	// The item's own window narrows the sale's.
	StartsAt, EndsAt time.Time
}

// Sale is a sale's rules, as in Spec, and its counts.
type Sale struct {
	Name       string        `json:"name"`
	Items      []Item        `json:"items"`
	PerBuyer   int64         `json:"per_buyer,omitempty"`
	Hold       time.Duration `json:"hold_ns,omitempty"`
	StartsAt   time.Time     `json:"starts_at,omitzero"`
	EndsAt     time.Time     `json:"ends_at,omitzero"`
	Durability Durability    `json:"durability"`
	Shards     int           `json:"shards"`
	MaxBacklog int64         `json:"max_backlog,omitempty"`
	Paused     bool          `json:"paused"`
}

// Item is an item's rules and counts. Stock = Available + Held + Sold.
type Item struct {
	SKU string `json:"sku"`
	// Stock is the declared stock plus Restocked.
	Stock     int64     `json:"stock"`
	Available int64     `json:"available"`
	Held      int64     `json:"held"`
	Sold      int64     `json:"sold"`
	Restocked int64     `json:"restocked,omitempty"`
	PerBuyer  int64     `json:"per_buyer,omitempty"`
	StartsAt  time.Time `json:"starts_at,omitzero"`
	EndsAt    time.Time `json:"ends_at,omitzero"`
}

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
	Refunded *Returned `json:"refunded,omitempty"`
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

// Restock changes an item's stock.
type Restock struct {
	// ID is unique for the sale, and makes the restock safe to repeat.
	ID  string `json:"id"`
	SKU string `json:"sku"`
	// Quantity is negative to take available units off sale.
	Quantity int64 `json:"quantity"`
}

// Restocked is the answer to a Restock.
type Restocked struct {
	// Stock is the item's stock now.
	Stock    int64 `json:"stock"`
	Replayed bool  `json:"replayed"`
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

// EventKind says what happened.
type EventKind string

// The first five are an order's change to the State of the same name.
const (
	EventHeld      EventKind = "held"
	EventSold      EventKind = "sold"
	EventCancelled EventKind = "cancelled"
	EventExpired   EventKind = "expired"
	EventRefundDue EventKind = "refund_due"
	EventRefunded  EventKind = "refunded" // whole or part
	EventRestocked EventKind = "restocked"
	EventGranted   EventKind = "granted"
	EventApplied   EventKind = "applied"
	EventPaused    EventKind = "paused"
	EventResumed   EventKind = "resumed"
)

// Event is one committed change to a sale.
type Event struct {
	// ID is unique, even after a database was restored from a backup.
	ID   string    `json:"id"`
	Sale string    `json:"sale"`
	Kind EventKind `json:"kind"`
	At   time.Time `json:"at"`
	// Order is the order just after the event, for the kinds that concern one.
	Order *Order `json:"order,omitempty"`
	// Refund is what this one refund gave back, for EventRefunded.
	Refund  *Refund  `json:"refund,omitempty"`
	Restock *Restock `json:"restock,omitempty"`
	Grant   *Grant   `json:"grant,omitempty"`
}

// Page asks for part of a long list.
type Page struct {
	// Cursor comes from the previous page. It is empty for the first.
	Cursor string
	// Limit is 500 by default, and at most 10,000.
	Limit int
}
