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
	// MaxHold is the longest hold that an order may ask for, or be extended to.
	MaxHold time.Duration
	// Retain is how long a settled order of a Committed sale stays in Redis. After that it is in
	// the ledger alone, and all calls on it work as before. The default is 24 hours, and the least a second.
	Retain time.Duration
	Limits []Limit
}

// Limit allows at most Max units of some items to each buyer, or to each value of one
// of the orders' keys. Held and sold units count; a cancel or an expiry gives them back.
type Limit struct {
	Name string `json:"name"`
	Max  int64  `json:"max"`
	// By names the key to count by, such as "card". An order of a covered item must have that key.
	// Such a limit counts the orders that are placed while it covers them, and needs a sale of one shard.
	// The default is the buyer, whose earlier orders count too.
	By string `json:"by,omitempty"`
	// SKUs are the items that it covers. The default is all.
	SKUs []string `json:"skus,omitempty"`
	// Calendar starts the count again with each day, week or month in Zone, which is an IANA name; the default is UTC.
	Calendar Calendar `json:"calendar,omitempty"`
	Zone     string   `json:"zone,omitempty"`
}

// Calendar is a period that follows the clocks of a time zone.
type Calendar string

// The periods. A week begins on Monday.
const (
	Day   Calendar = "day"
	Week  Calendar = "week"
	Month Calendar = "month"
)

// ItemSpec declares an item. A coupon is an item too.
type ItemSpec struct {
	SKU string
	// Stock does not count restocks and counts, which are added to it.
	Stock int64
	// PerBuyer is the most units of this item that one buyer may have.
	PerBuyer int64
	// The item's own window narrows the sale's.
	StartsAt, EndsAt time.Time
	// Uses are the items that each unit also takes, as a ticket takes a seat of
	// its hall. Those must be listed, but their own limits and windows do not apply.
	Uses []Line
}

// Sale is a sale's rules, as in Spec, and its counts. It is not a spec, since its
// stock includes restocks: Sales.Spec returns what can be applied again.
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
	MaxHold    time.Duration `json:"max_hold_ns,omitempty"`
	Retain     time.Duration `json:"retain_ns,omitempty"`
	Limits     []Limit       `json:"limits,omitempty"`
	Paused     bool          `json:"paused"`
	Totals     Totals        `json:"totals"`
}

// Totals adds up a sale's items, without reading them. The units of delisted items count too.
// Available is the stock that is neither held nor sold, so what any item is Short of is taken off it.
type Totals struct {
	// Items is how many are listed.
	Items     int64 `json:"items"`
	Stock     int64 `json:"stock"`
	Available int64 `json:"available"`
	Held      int64 `json:"held"`
	Sold      int64 `json:"sold"`
	// Holds is how many orders are held.
	Holds int64 `json:"holds"`
}

// Item is an item's rules and counts. Stock = Available + Held + Sold - Short.
type Item struct {
	SKU string `json:"sku"`
	// Stock is the declared stock plus Restocked.
	Stock     int64 `json:"stock"`
	Available int64 `json:"available"`
	Held      int64 `json:"held"`
	Sold      int64 `json:"sold"`
	// Short is how many more units are held than a count found on hand. Units that come back cover it first.
	Short int64 `json:"short,omitempty"`
	// Restocked is the sum of restocks, and of the differences that counts made.
	Restocked int64     `json:"restocked,omitempty"`
	PerBuyer  int64     `json:"per_buyer,omitempty"`
	StartsAt  time.Time `json:"starts_at,omitzero"`
	EndsAt    time.Time `json:"ends_at,omitzero"`
	Uses      []Line    `json:"uses,omitempty"`
	// Delisted items take no new orders.
	Delisted bool `json:"delisted,omitempty"`
}

// OnHand is the units that a warehouse should have: those available and those held.
func (item Item) OnHand() int64 { return item.Available + item.Held - item.Short }

// Spec returns the item as it was declared.
func (item Item) Spec() ItemSpec {
	return ItemSpec{
		SKU: item.SKU, Stock: item.Stock - item.Restocked, PerBuyer: item.PerBuyer,
		StartsAt: item.StartsAt, EndsAt: item.EndsAt, Uses: item.Uses,
	}
}
