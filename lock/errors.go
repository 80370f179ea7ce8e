package lock

import (
	"fmt"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// Refusals, which also match stockade.ErrRefused.
var (
	// ErrBusy means that others hold the lock or are ahead in its queue.
	ErrBusy = engine.NewError(engine.ErrRefused, "lock_busy", "the lock is busy")
	// ErrNotHeld means that the owner does not hold the lock: it never did, it
	// has released it, or a Grant's lease has run out.
	ErrNotHeld = engine.NewError(engine.ErrRefused, "lock_not_held", "the lock is not held")
	// ErrUpgrade means that a holder which shares the lock asked for it in
	// another mode or with more weight, and would have waited for itself.
	ErrUpgrade = engine.NewError(engine.ErrRefused, "lock_upgrade", "a shared lock cannot be upgraded; release it first")
)

// ErrLost means that a Lock ended before it was released. It is not a refusal:
// the work under it has run, and may have overlapped with another holder's.
var ErrLost = engine.NewError(nil, "lock_lost", "the lock was lost")

// ErrEvictable means that the server's maxmemory-policy could delete a held
// lock. It also matches stockade.ErrUnavailable.
var ErrEvictable = engine.NewOutage("evictable", "Redis could evict a held lock")

var (
	errQueueFull     = fmt.Errorf("%w for this lock", engine.ErrOverloaded)
	errUnknownFormat = fmt.Errorf("%w: the lock is stored in a format that this version does not know", engine.ErrWrongType)
	errNotAHash      = fmt.Errorf("%w: the key of the lock's shard is not a hash", engine.ErrWrongType)
	errSlowGrant     = engine.NewOutage("slow_grant", "grants kept arriving after half their lease had passed")
	errCleaningUp    = fmt.Errorf("%w: the release goes on in the background", engine.ErrOutcomeUnknown)

	errNotRenewed = fmt.Errorf("%w: Redis did not confirm a renewal in time", ErrLost)
	errForgotten  = fmt.Errorf("%w: Redis no longer has it", ErrLost)
	errClosed     = fmt.Errorf("%w: the client was closed", ErrLost)
)

// named says which lock an error is about. It keeps nil.
func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("lock %q: %w", name, err)
}
