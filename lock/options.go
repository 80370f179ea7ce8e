package lock

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// The limits of a request.
const (
	MaxNameBytes  = 512
	MaxOwnerBytes = 128
	MaxHolds      = 100 // of one owner on one name
	MaxNames      = 100
	MaxPermits    = 10_000
	MinLease      = 100 * time.Millisecond
	MaxLease      = 30 * 24 * time.Hour
)

// An Option changes what is asked for. With none, it is one name for one holder.
type Option func(*terms)

// Read shares the lock with other readers. A reader does not pass a writer that waits.
func Read() Option { return func(t *terms) { t.read = true } }

// Permits makes the lock a semaphore of n permits. A caller gets in when those in
// use leave room under its own n, so a fleet can change n process by process.
// With 1 it is a mutex, which shares with nobody.
func Permits(n int) Option { return func(t *terms) { t.permits = n } }

// Weight takes n of a semaphore's permits, all at once. The default is 1.
func Weight(n int) Option { return func(t *terms) { t.weight = n } }

// MinHold keeps the lock for at least d from its grant, even if it is released
// sooner or its holder dies. Release does not wait for that. With Try, it makes a
// short job run once although several machines start it at slightly different times.
func MinHold(d time.Duration) Option { return func(t *terms) { t.minHold = d } }

// Also takes more names, all or none. Every caller takes them in the same order,
// so two that want the same names cannot deadlock.
func Also(names ...string) Option {
	return func(t *terms) { t.names = append(t.names, names...) }
}

// Lease replaces Config.Lease, unless d is zero.
func Lease(d time.Duration) Option { return func(t *terms) { t.lease = cmp.Or(d, t.lease) } }

// Wait gives up with ErrBusy after d. Without it, only the context ends a wait.
func Wait(d time.Duration) Option { return func(t *terms) { t.wait = d } }

// Owner names the holder, unless owner is empty. Acquiring again as the same
// owner is a retry that gets the same grant, so two rivals must never share one.
// The default is unique.
func Owner(owner string) Option { return func(t *terms) { t.owner = owner } }

// HoldID names one of an Owner's holds, for re-entry without a context. Asking again
// with the same id is a retry, and with another id re-enters the lock, which is
// freed when ReleaseHold has ended them all. The empty id is the hold that Release ends.
func HoldID(id string) Option { return func(t *terms) { t.holdID = id } }

// As the permits of a claim, readPermits stands for any number of readers.
const (
	readPermits  = 0
	writePermits = 1
)

const forever = time.Duration(math.MaxInt64 / 2)

// terms are what one call asks for.
type terms struct {
	names   []string // sorted
	read    bool
	permits int
	weight  int
	lease   time.Duration
	minHold time.Duration
	wait    time.Duration
	owner   string
	holdID  string
	ticket  string // names this call, in the queue and in its wake-ups

	// confirmsPush makes a waiter ask Redis again after a push, and not take the push as its grant.
	// That is needed if nothing will renew the grant, if other calls may use the same owner, or
	// if there is a minimum hold, which Redis starts only when it is asked.
	confirmsPush bool
	oneName      [1]string
}

func (l *Locker) newTerms(name string, wait time.Duration, options []Option) (*terms, error) {
	t := &terms{permits: writePermits, weight: 1, lease: l.config.Lease, wait: wait, ticket: l.newTicket()}
	t.names = append(t.oneName[:0], name)
	for _, option := range options {
		option(t)
	}
	switch {
	case t.permits < 1 || t.permits > MaxPermits:
		return nil, engine.Invalidf("permits is %d; it must be from 1 to %d", t.permits, MaxPermits)
	case t.read && t.permits != writePermits:
		return nil, engine.Invalidf("a read lock cannot also have permits")
	case t.weight < 1 || t.weight > t.permits:
		return nil, engine.Invalidf("the weight is %d; it must be from 1 to the number of permits, which is %d", t.weight, t.permits)
	case t.wait < 0:
		return nil, engine.Invalidf("the wait is negative")
	case t.read:
		t.permits = readPermits
	}
	err := cmp.Or(checkNames(t.names), checkLease("the lease", t.lease), checkHoldID(t.holdID))
	if t.owner != "" {
		err = cmp.Or(err, checkOwner(t.owner))
	}
	if t.minHold != 0 {
		err = cmp.Or(err, checkLease("the least time to hold", t.minHold))
	}
	if err != nil {
		return nil, err
	}
	t.confirmsPush = t.owner != "" || t.minHold > 0
	t.names, t.owner, t.wait = inOrder(t.names), cmp.Or(t.owner, t.ticket), min(t.wait, forever)
	return t, nil
}

// inOrder sorts names in place and drops repeats.
func inOrder(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func checkNames(names []string) error {
	if len(names) == 0 || len(names) > MaxNames {
		return engine.Invalidf("%d lock names were given; there must be from 1 to %d", len(names), MaxNames)
	}
	for _, name := range names {
		if err := engine.CheckName("the lock's name", name, MaxNameBytes); err != nil {
			return err
		}
	}
	return nil
}

func checkOwner(owner string) error { return engine.CheckName("the owner", owner, MaxOwnerBytes) }

func checkHoldID(id string) error {
	if id == "" {
		return nil
	}
	return engine.CheckName("the hold's id", id, MaxOwnerBytes)
}

func checkLease(what string, d time.Duration) error {
	if d < MinLease || d > MaxLease {
		return engine.Invalidf("%s is %v; it must be from %v to 30 days", what, d, MinLease)
	}
	return nil
}
