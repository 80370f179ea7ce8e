// Package replica is the protocol that keeps one shard in Redis and its ledger in step.
// It has nothing to do with Redis's own replication.
//
// Redis decides, and appends what it decided to a log. The ledger takes an entry only
// if it continues the cursor, so SQL always holds a prefix of one history, whichever
// processes commit and whichever Redis they read. An answer is passed on once the
// history that gave it is in SQL. If Redis no longer has that history, the ledger's
// epoch is raised, which fences the old data, and Redis is loaded from SQL. If SQL
// no longer has what Redis saw committed, the shard halts, and nothing is erased.
//
// Two conclusions each depend on the order of two reads. Redis has lost data only if it
// lacks a cursor that SQL had before. SQL has lost data only if it lacks a mark that
// Redis had before.
//
// A Replica starts no goroutine and reads no clock: it reaches the world through
// Log, Ledger and Host alone, so that tests can run it under any schedule.
package replica

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
)

// Log is the shard in Redis.
type Log interface {
	// Read compares the log with a cursor that SQL has had, and returns the entries after it. Unless the
	// intent is Peek, it moves the mark to that cursor. It first publishes the notice, if there is one.
	Read(ctx context.Context, known journal.Cursor, intent Intent, notice *Notice) (Page, error)
	// Reroute finds out anew which server is the shard's primary.
	Reroute(ctx context.Context) error
	// SetStatus changes the shard's status if it still has that epoch and status.
	SetStatus(ctx context.Context, epoch int64, from, to Status) error
	// Remove deletes the shard.
	Remove(ctx context.Context) error
	// ClearOccupant clears the key of something else, if that loses nothing, or says why it cannot.
	ClearOccupant(ctx context.Context, occupant string) error
	// Load replaces the shard with the ledger's state at a cursor that Fence returned,
	// and releases the lease. It returns ErrOvertaken if it could not finish.
	Load(ctx context.Context, fenced journal.Cursor) error
}

// Ledger is the shard in SQL. The methods are those of journal.Log.
type Ledger interface {
	Cursor(ctx context.Context) (journal.Cursor, error)
	// Commit returns ErrUnfit if the entries can never be committed.
	Commit(ctx context.Context, epoch int64, from journal.Position, entries []journal.Entry) (journal.Committed, error)
	EntryIDs(ctx context.Context, seqs []int64) (map[int64]string, error)
	// Fence raises the epoch and takes the lease to rebuild, given the cursor that Redis was found to lack.
	// It also refuses if this Redis is not the one that the sale lives in.
	Fence(ctx context.Context, lacked journal.Cursor) (journal.Cursor, error)
}

// Host is the process that runs the replica.
type Host interface {
	Now() time.Time
	// Wake has Step called soon. Steps never overlap.
	Wake()
	// Wait returns when done is closed, or with the error of ctx.
	Wait(ctx context.Context, done <-chan struct{}) error
	// After calls f after a time, unless stop is called first.
	After(d time.Duration, f func()) (stop func() bool)
	// NoticeTimeout is how long to rely on a leader's notices before asking Redis.
	NoticeTimeout() time.Duration
}

var (
	// ErrOvertaken is a load that did not finish.
	ErrOvertaken = errors.New("another rebuild took over, or Redis lost data again")
	// ErrUnfit is an entry that is damaged, or that rests on something that the ledger has lost.
	ErrUnfit = errors.New("an entry of the log cannot be committed")
	// ErrSlow is a wait that timed out although nothing failed.
	ErrSlow = errors.New("the ledger has not caught up, or the sale is being rebuilt")
)

// SeenCursor is a cursor that included all that was committed before a time.
type SeenCursor struct {
	journal.Cursor
	At time.Time
}

// Replica is one process's part in keeping one shard. It is safe for concurrent use.
type Replica struct {
	log     Log
	ledger  Ledger
	host    Host
	timeout time.Duration // of a waiter

	known   atomic.Pointer[SeenCursor] // stored under mu
	trouble atomic.Pointer[trouble]    // set while steps fail

	mu      sync.Mutex
	waiters []*waiter
	recent  window
	offered map[int64]offer // this process's own entries, by sequence number
	// leading means that other processes count on this one to commit until no entry waits.
	leading bool
	// needsCheck means that Redis and SQL should be compared at the next step.
	needsCheck  bool
	notice      *Notice   // for the next read of the log to publish
	committedAt time.Time // of this process's last commit
	// markAt, unless zero, is when to move Redis's mark if no write has done that.
	markAt time.Time
	// restUntil lets entries that nobody waits for gather, to share a transaction.
	restUntil time.Time
	// reorderUntil is how long a gap among the offered entries may yet be filled by a reply to this process.
	reorderUntil time.Time
	// pauseUntil follows a failure, or the sight of another process's rebuild.
	pauseUntil time.Time
	stepping   bool
	leaving    *waiter
}

type trouble struct {
	err         error
	since, last time.Time
	failures    int
}

// New returns a replica that knows nothing yet. A wait for the ledger ends after timeout.
func New(log Log, ledger Ledger, host Host, timeout time.Duration) *Replica {
	r := &Replica{log: log, ledger: ledger, host: host, timeout: timeout}
	r.known.Store(&SeenCursor{})
	return r
}

// Known returns the last cursor that this process has seen or heard of.
func (r *Replica) Known() *SeenCursor { return r.known.Load() }

// Trouble returns why the last step failed, or nil.
func (r *Replica) Trouble() error {
	if trouble := r.trouble.Load(); trouble != nil {
		return trouble.err
	}
	return nil
}

// Check asks for Redis and SQL to be compared, and put right, without waiting for that.
func (r *Replica) Check() {
	r.mu.Lock()
	r.needsCheck = true
	r.mu.Unlock()
	r.host.Wake()
}

// ReadCursor reads the cursor from SQL now.
func (r *Replica) ReadCursor(ctx context.Context) (*SeenCursor, error) {
	began := r.host.Now()
	cursor, err := r.ledger.Cursor(ctx)
	if err != nil {
		return nil, err
	}
	return r.learn(cursor, began), nil
}

// learn takes in a cursor from a query that began at a time. It may be behind
// the one known before, if the database was restored.
func (r *Replica) learn(cursor journal.Cursor, began time.Time) *SeenCursor {
	seen := &SeenCursor{Cursor: cursor, At: began}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !began.Before(r.Known().At) {
		r.known.Store(seen)
	}
	return seen
}
