package journal

import (
	"context"
	"time"
)

// Store is a ledger as package sale uses it. All methods are safe for concurrent
// use by many processes, honour their context, and read committed data from the primary.
type Store[Event any] interface {
	// ID is random, was made with the schema, and holds only letters and digits.
	ID() string
	// Ping returns nil if the database answers as a primary, and holds this ledger.
	Ping(ctx context.Context) error
	// TryWrite commits a real write that leaves every value as it was.
	TryWrite(ctx context.Context) error

	Sales
	Log
	Tables
	Homes
	Feed
	Hooks[Event]
}

// Sales is the list of sales.
type Sales interface {
	// Create records a sale with new cursors, unless a sale that is not deleted
	// has its name. It returns the one that has the name afterwards.
	Create(ctx context.Context, sale Sale) (Sale, error)
	// Find returns the sale with a name that is not deleted, or ErrNoSale.
	Find(ctx context.Context, name string) (Sale, error)
	// FindByID returns a sale and whether it is deleted, or ErrNoSale.
	FindByID(ctx context.Context, id int64) (sale Sale, deleted bool, err error)
	// List returns all sales that are not deleted.
	List(ctx context.Context) ([]Sale, error)
	// Delete marks a sale's cursors Deleted and frees its name. It can be repeated.
	// Unless seqs is nil, it returns ErrMoved if a shard's cursor is not at seqs[index].
	Delete(ctx context.Context, sale int64, seqs []int64) error
}

// Log is the shards' entries and cursors.
type Log interface {
	// Cursors reads the cursors of up to 1,000 shards, which may repeat.
	Cursors(ctx context.Context, shards []Shard) ([]Cursor, error)
	// Commit does, in one transaction, each of up to 1,000 commits whose condition
	// holds, and moves its cursor to its last entry. No shard stands twice. After an
	// error all of them may have happened, or none.
	Commit(ctx context.Context, commits []Commit) ([]Committed, error)

	// Fence raises the epoch by one and takes the lease. It returns ErrMoved if the
	// epoch is not the given one, the cursor is past maxSeq, Leased or Deleted, or home is not
	// the ID of the Home of the sale's prefix. No commit of the old epoch can end after it.
	Fence(ctx context.Context, shard Shard, epoch, maxSeq int64, home string, lease time.Duration) (Cursor, error)
	// Renew sets the lease of an epoch from now, or returns ErrMoved. Zero releases it.
	Renew(ctx context.Context, shard Shard, epoch int64, lease time.Duration) error

	// Entries returns up to limit entries after a sequence number, in order. Pruned ones are left out.
	Entries(ctx context.Context, shard Shard, after int64, limit int) ([]Entry, error)
	// EntryIDs returns the ids of those of the given entries that exist.
	EntryIDs(ctx context.Context, shard Shard, seqs []int64) (map[int64]string, error)
	// History returns the entries that changed an order, in order. Pruned ones are left out.
	History(ctx context.Context, shard Shard, order OrderKey) ([]Entry, error)
}

// Tables is the state that the committed entries led to.
type Tables interface {
	// Orders returns a page of orders, and the number of its last. With neither Buyer
	// nor State, a missing row is an error, as a rebuild would sell its units again.
	Orders(ctx context.Context, shard Shard, query OrderQuery) (orders []Order, last int64, err error)
	// CountOrders returns how many orders a shard has.
	CountOrders(ctx context.Context, shard Shard) (int64, error)
	// FindOrders returns those of up to 1,000 orders that exist, in any order.
	FindOrders(ctx context.Context, shard Shard, keys []OrderKey) ([]Order, error)

	// Items returns up to limit items by SKU, delisted ones too, from the first whose SKU is not below from.
	Items(ctx context.Context, shard Shard, from string, limit int) ([]Item, error)
	// Miscounted returns, from one snapshot, every SKU whose held or sold count is not what the orders add up to.
	Miscounted(ctx context.Context, shard Shard) ([]Recount, error)
	// Balances returns up to limit balances by buyer and name, after the given one (zero at first).
	Balances(ctx context.Context, shard Shard, after Balance, limit int) ([]Balance, error)

	// Records returns up to limit records by name, after the given name ("" at first),
	// leaving out those whose Seq is from 1 to retired.
	Records(ctx context.Context, shard Shard, after string, retired int64, limit int) ([]Record, error)
	// FindRecords returns those of up to 1,000 records that exist, in any order.
	FindRecords(ctx context.Context, shard Shard, names []string) ([]Record, error)

	// Retire moves the cursor's Retired from one value to a later one, and stores digests,
	// which is binary and at most 1 MB. It returns ErrMoved if Retired is not at from. It
	// keeps commits waiting no longer than it must.
	Retire(ctx context.Context, shard Shard, from, to Retirement, digests string) error
	// Digests returns, joined, what some Retire calls after an entry stored, up to about
	// 4 MB, and the Retired.Seq of the last of them. At the end that is after itself.
	Digests(ctx context.Context, shard Shard, after int64) (digests string, last int64, err error)

	// Format1Fields returns up to limit of the first release's fields by name, after the given name.
	Format1Fields(ctx context.Context, shard Shard, after string, limit int) ([]Record, error)
	// Upgrade writes items and records while the cursor's Format is 1, and does nothing
	// otherwise. With last, it also sets the Format to 2 and removes the shard's old fields.
	Upgrade(ctx context.Context, shard Shard, items []Item, records []Record, last bool) error
}

// Homes records which Redis the sales live in.
type Homes interface {
	// Database makes no query: it is what the last call of Home, or else opening the ledger, saw.
	Database() Database
	// Home reads the home of a key prefix.
	Home(ctx context.Context, prefix string) (Home, error)
	// ClaimHome sets the ID, Address and Beats, and counts as a heartbeat. It returns
	// ErrMoved unless the home still has the ID and Beats of was.
	ClaimHome(ctx context.Context, prefix string, was, next Home) error
	// Beat adds one to Beats and ends the silence, or returns ErrMoved if the home has another ID.
	Beat(ctx context.Context, prefix, id string) error
	// Leave makes the silence of a home with that ID a year long, until the next Beat.
	Leave(ctx context.Context, prefix, id string) error
}

// Hooks is the consumers of events. A hook is known to the ledger, by its name, from
// when a process that has it first opens the ledger until RemoveHook. It starts at
// the first entry of each shard that has not been pruned.
type Hooks[Event any] interface {
	// OwnHooks returns the names of the hooks that this process has.
	OwnHooks() []string
	// Sends reports whether one of OwnHooks sends its events elsewhere. Deliver runs such a hook outside
	// any transaction, and also returns ErrMoved while another process does. Its failure is a
	// *HookError only if an event is at fault.
	Sends(hook string) bool
	// HookCursors returns the cursor of every known hook in every shard of a sale.
	HookCursors(ctx context.Context, sale int64) ([]HookCursor, error)
	// Behind returns the cursors of a hook that are behind in the sales under a prefix, deleted ones too.
	Behind(ctx context.Context, hook, prefix string) ([]HookCursor, error)
	// Deliver runs one of OwnHooks on events, unless there are none, and in the same
	// transaction moves its cursor. If that is not at from, it keeps nothing and returns
	// ErrMoved. It never holds the shard's cursor. A failure or panic of the hook is a *HookError.
	Deliver(ctx context.Context, hook string, shard Shard, from, to Place, events []Event) error
	// NoteFailure sets a hook's Failure and FailedEvent if its cursor is still at a place.
	NoteFailure(ctx context.Context, hook string, shard Shard, at Place, failure, event string) error
	// Skip records, with the time, that a known hook is not to get an event. It can be repeated.
	Skip(ctx context.Context, hook string, shard Shard, event string) error
	// Skipped returns the ids of the events that Skip has recorded.
	Skipped(ctx context.Context, hook string, shard Shard) ([]string, error)
	// RemoveHook forgets a hook and its cursors, and reports whether it was known.
	RemoveHook(ctx context.Context, hook string) (bool, error)
}

// HookError is the failure of a hook itself.
type HookError struct{ Err error }

func (e *HookError) Error() string { return e.Err.Error() }
func (e *HookError) Unwrap() error { return e.Err }
