// Package journal is the contract between package sale, which decides what to
// record, and package ledger, which keeps it in SQL.
//
// Each shard of a sale has a log in Redis. An entry's id is a hash of its body
// and its predecessor's id, so equal ids mean equal histories. The store holds a
// prefix of one such history, a cursor at its end, and tables with the state
// that the entries led to.
//
// Names are UTF-8 without NUL, and compare as bytes. Strings that are called
// binary may hold any bytes, and mean nothing to the store. Times are Unix milliseconds.
package journal

import (
	"errors"
	"time"
)

// The limits on names, in bytes.
const (
	MaxName        = 128 // of a sale, a buyer, an item, a hook, or any id
	MaxBalanceName = 64
)

var (
	// ErrNoSale means that the store has no such sale or shard.
	ErrNoSale = errors.New("the ledger has no such sale")
	// ErrMoved means that a cursor is not where the caller last saw it. Nothing changed.
	ErrMoved = errors.New("the ledger's cursor has moved")
	// ErrDetached means that the database is no longer where it was opened. Unlike an outage, that does not pass.
	ErrDetached = errors.New("the ledger is gone")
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

// Position is the end of a history. That of an empty one is zero.
type Position struct {
	Seq int64
	ID  string // 40 hex digits
}

// Cursor is the end of a shard's committed history.
type Cursor struct {
	// Exists is false, and the rest zero, for a shard that the store does not have.
	Exists bool
	Position
	// Epoch rises with each rebuild. Only Redis data of this epoch may be committed.
	Epoch int64
	// Leased means that a rebuild is running, by the database's clock.
	Leased bool
	// Deleted means that the sale was deleted.
	Deleted bool
	// Format is 1 until a shard of the first release is upgraded, and 2 for any other.
	Format int
	// Retired says which part of the history has left Redis.
	Retired Retirement
	// Pruned is the last entry that was removed, with all before it.
	Pruned int64
}

// Retirement is the start of a history: its entries up to Seq, which created so many Orders.
type Retirement struct {
	Seq, Orders int64
}

// Entry is the events of one script call. Seq counts from 1 with no gaps.
type Entry struct {
	Position
	Format int   // of Body
	TimeMS int64 // 0 in an entry that the first release committed
	// Body is binary: usually under 30 kB, at most 32 MB.
	Body string
}

// OrderKey identifies an order within a sale.
type OrderKey struct {
	Buyer, ID string
}

// Order is an order's rows.
type Order struct {
	OrderKey
	// State is held, sold, cancelled, expired, refund_due, refunded or repaid.
	State     string
	Revision  int64
	CreatedMS int64
	ExpiresMS int64 // 0 is NULL

	Lines   []Line   // by SKU
	Amounts []Amount // debits and then credits, each by name
	Uses    []Use    // by SKU and then by Used

	Meta      string // a JSON object of up to 4 KiB that must come back byte for byte; "" is NULL
	PaymentID string // "" is NULL
	Private   string // binary, usually empty and at most 1 MB
}

// Line is an order's units of one item.
type Line struct {
	SKU                           string
	Quantity, Refunded, Restocked int64
}

// Amount is an order's debit or credit.
type Amount struct {
	Credit           bool
	Balance          string
	Amount, Refunded int64
}

// Use says that each unit of the line SKU also took Quantity units of the item Used.
type Use struct {
	SKU, Used string
	Quantity  int64
}

// Counts is where a shard's units of one item are.
type Counts struct {
	SKU string
	// Available is negative for an item that is short. The table shows that as available 0 and short above 0.
	Available, Held, Sold int64
}

// Item is a shard's row of one item. Stock is all on shard 0, so sum over shards.
type Item struct {
	Counts
	Stock    int64
	Listed   bool
	Settings string // binary, under 8 kB
}

// Recount is an item's counts beside what the orders add up to: the lines and uses
// of held ones, and those of sold or refunded ones less the restocked units.
type Recount struct {
	Counts
	HeldByOrders, SoldByOrders int64
}

// Balance is one named balance of a buyer.
type Balance struct {
	Buyer, Name string
	Amount      int64
}

// Record is state that has no table of its own, such as the rules or the id of a restock.
type Record struct {
	Name  string // up to 400 bytes, with control characters
	Value string // binary, usually tiny and at most 8 MB; "" removes the record
	// Seq is the entry with which the record retires, or 0 if it never does.
	Seq int64
}

// OrderChange is an order's state after a commit.
type OrderChange struct {
	Order
	// New orders have no rows yet.
	New bool
	// TermsChanged means that the Lines, Amounts and Uses of an order that is not new
	// replace its rows. CreatedMS and Meta never change; its other fields may at any time.
	TermsChanged bool
	// Seqs are the entries of this commit that changed the order, ascending.
	Seqs []int64
}

// Commit is a run of entries of one shard, and what they do to its tables. No
// order, item, balance or record stands in it twice; each replaces its row.
type Commit struct {
	Shard Shard
	// The commit happens only if the cursor has this Epoch, is at From and is not Deleted.
	Epoch int64
	From  Position

	Entries  []Entry
	Orders   []OrderChange // new ones in the order of their creation
	Items    []Item        // may be new
	Counts   []Counts      // of items that have a row and are not in Items
	Balances []Balance
	Records  []Record
}

// Committed is the answer to a Commit.
type Committed struct {
	// Done is false if the cursor was elsewhere, and nothing was written.
	Done bool
	// Cursor is the cursor as the transaction left it.
	Cursor Cursor
}

// OrderQuery asks for a page of a shard's orders, in the order of their creation.
type OrderQuery struct {
	// After is the number within the shard (1 for its first order) that the page comes after.
	After int64
	Limit int
	// Buyer and State, unless empty, select orders without a scan of the others.
	Buyer, State string
}

// Home is the Redis in which the ledger's sales under one key prefix live.
type Home struct {
	// ID is random, and new whenever a Redis becomes the home. It is "" if there is none yet.
	ID string
	// Address is how the process that claimed it reached that Redis.
	Address string
	// Beats counts the heartbeats of the processes that use it.
	Beats int64
	// Silence is the time since the last one, by the database's clock.
	Silence time.Duration
}

// Database tells a database from a clone or a backup of it, which has the same ID.
type Database struct {
	// Address is where this process looks for it, without credentials: host, port,
	// database and schema, or a file's absolute path.
	Address string
	// Instance is the same however the database is reached, and differs for any
	// copy, a physical one too. It may change when the server restarts.
	Instance string
}

// Place is a place in a shard's events: after so many Events of the entry that follows Seq.
type Place struct {
	Seq, Events int64
}

// HookCursor is how far a hook has got in a shard.
type HookCursor struct {
	Hook  string
	Shard Shard
	Place
	// Head is the Seq of the shard's cursor. The hook is behind if Seq is less.
	Head int64
	// Failure is why the last attempt to deliver failed, and FailedEvent the id of
	// the event at fault if that is known. Both are cleared when the cursor moves.
	Failure, FailedEvent string
}
