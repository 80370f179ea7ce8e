// Package journal is the contract between package sale, which decides what to
// record, and package ledger, which keeps it in SQL.
//
// Each shard of a sale has a log in Redis. An entry's id is a hash of its body
// and its predecessor's id, so equal ids mean equal histories. The store holds a
// prefix of one such history, and a cursor at its end.
package journal

import (
	"context"
	"errors"
	"time"
)

// The limits on names, in bytes. Names are UTF-8 without control characters, and compare as bytes.
const (
	MaxName        = 128 // of a sale, a buyer, an item, or any id
	MaxBalanceName = 64
)

var (
	// ErrNoSale means that the store has no such sale or shard.
	ErrNoSale = errors.New("the ledger has no such sale")
	// ErrMoved means that the cursor is not where the caller last saw it. Nothing changed.
	ErrMoved = errors.New("the ledger's cursor has moved")
)

// Sale is what never changes about a sale.
type Sale struct {
	// ID is random, positive and below 2^53, so a restored backup cannot reuse it.
	ID         int64
	Name       string
	Prefix     string
	Durability string
	Shards     int
}

// Shard names one log.
type Shard struct {
	Sale  int64
	Index int
}

// Cursor is the end of a shard's committed history. A new one is all zero.
type Cursor struct {
	// Epoch rises with each rebuild. Only Redis data of this epoch may be committed.
	Epoch   int64
	Seq     int64
	EntryID string
	// Hooked is the last entry whose events the user's hook has had.
	Hooked int64
	// Leased means that a rebuild is running, by the database's clock.
	Leased bool
	// Deleted means that the sale was deleted. Its rows stay.
	Deleted bool
}

// Entry is one script call's changes. Seq counts from 1 with no gaps.
type Entry struct {
	Seq int64
	ID  string // 40 hex digits
	// Body is UTF-8 with control characters but no NUL: usually under 30 kB, at most 32 MB.
	Body string
}

// Item is a shard's counts of one SKU. Stock is all on shard 0, so sum over shards.
type Item struct {
	SKU                          string
	Stock, Available, Held, Sold int64
}

// Recount is an Item beside what its orders' lines add up to: held ones, and
// sold or refunded ones less the restocked units.
type Recount struct {
	Item
	HeldByOrders, SoldByOrders int64
}

// Balance is one named balance of a buyer.
type Balance struct {
	Buyer, Name string
	Amount      int64
}

// Field is state that only a rebuild reads, such as the ids of restocks. Both
// parts are text like Entry.Body; a value is usually tiny, and at most 8 MB.
type Field struct {
	Name, Value string
}

// OrderKey identifies an order within a sale.
type OrderKey struct {
	Buyer, ID string
}

// OrderChange is an order's state after a commit.
type OrderChange[Order any] struct {
	Order Order
	// New orders have no row yet. Of the others only the state, the revision and
	// what was refunded can differ from the row.
	New bool
	// Seqs are the entries of this commit that changed the order.
	Seqs []int64
}

// Changes is what a run of entries does. No order, item, balance or field
// stands in it twice; each replaces its row.
type Changes[Order, Event any] struct {
	Entries  []Entry
	Orders   []OrderChange[Order] // new ones in the order of their creation
	Items    []Item
	Balances []Balance
	Fields   []Field
	Events   []Event // for the hook; nil if the store has none
}

// Store is a ledger as package sale uses it. All methods are safe for concurrent
// use by many processes, honour their context, and read committed data from the primary.
type Store[Order, Event any] interface {
	// ID is random, was made with the schema, and holds only letters and digits.
	ID() string
	// HasHook reports whether this process was given a hook.
	HasHook() bool
	// HookExpected reports whether any process has been given one.
	HookExpected(ctx context.Context) (bool, error)

	// Create records a sale with new cursors, unless a sale that is not deleted
	// has its name. It returns the one that has the name afterwards.
	Create(ctx context.Context, sale Sale) (Sale, error)
	// Find returns the sale with a name that is not deleted, or ErrNoSale.
	Find(ctx context.Context, name string) (Sale, error)
	// List returns all sales that are not deleted.
	List(ctx context.Context) ([]Sale, error)
	// Delete marks a sale's cursors Deleted and frees its name. It can be repeated.
	Delete(ctx context.Context, sale int64) error

	// Cursor reads a shard's cursor, or returns ErrNoSale.
	Cursor(ctx context.Context, shard Shard) (Cursor, error)
	// Commit locks the cursor in a transaction and passes it to plan. Unless plan
	// returns nil, it writes the changes, moves the cursor to the last entry and,
	// if it has a hook that is not behind, runs that and moves Hooked there too. It returns the cursor
	// as it left it. It never retries; after an error the commit may have happened.
	Commit(ctx context.Context, shard Shard, plan func(Cursor) (*Changes[Order, Event], error)) (Cursor, error)
	// Deliver gives the hook events that another process committed without it,
	// and in the same transaction moves Hooked from one entry to another, or returns ErrMoved.
	Deliver(ctx context.Context, shard Shard, from, to int64, events []Event) error

	// Fence raises the epoch by one and takes the lease. It returns ErrMoved if the
	// epoch is not the given one, or the cursor is Leased or Deleted. No commit of
	// the old epoch can end after it.
	Fence(ctx context.Context, shard Shard, epoch int64, lease time.Duration) (Cursor, error)
	// Renew sets the lease of an epoch from now, or returns ErrMoved. Zero releases it.
	Renew(ctx context.Context, shard Shard, epoch int64, lease time.Duration) error

	// Entries returns up to limit entries after a sequence number, in order.
	Entries(ctx context.Context, shard Shard, after int64, limit int) ([]Entry, error)
	// EntryIDs returns the ids of those of the given entries that exist.
	EntryIDs(ctx context.Context, shard Shard, seqs []int64) (map[int64]string, error)
	// History returns the entries that changed an order, in order.
	History(ctx context.Context, shard Shard, order OrderKey) ([]Entry, error)

	// Orders returns up to limit orders in the order of their creation, starting
	// after a position (0 at first), and the position of the last.
	Orders(ctx context.Context, shard Shard, after int64, limit int) (orders []Order, last int64, err error)
	// FindOrders returns those of up to 1,000 orders that exist, in any order.
	FindOrders(ctx context.Context, shard Shard, keys []OrderKey) ([]Order, error)
	// Balances returns up to limit balances by buyer and name, after the given one (zero at first).
	Balances(ctx context.Context, shard Shard, after Balance, limit int) ([]Balance, error)
	// Fields returns up to limit fields by name, after the given name ("" at first).
	Fields(ctx context.Context, shard Shard, after string, limit int) ([]Field, error)
	// Recount returns every SKU that has an item or a line, from one snapshot.
	Recount(ctx context.Context, shard Shard) ([]Recount, error)
}
