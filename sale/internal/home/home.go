// Package home keeps a ledger and a Redis paired, so that a process with one wrong URL harms neither.
//
// The ledger records which Redis is the home of its sales under a key prefix. That
// Redis has a marker, which names the database. Processes that use both are residents,
// and keep a heartbeat going in each.
//
//   - A process with a copy of the database, such as staging's, is not admitted to Redis.
//   - A process with another Redis may not load sales into it while the heartbeat goes on.
//   - A Redis that was flushed, restarted or failed over is still the home: its residents
//     carry on at once, and a new process does when it has the home's address.
//
// None of this is needed for a committed sale's promises, which rest on the cursor alone.
package home

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/plain"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

const (
	watchPoll = 50 * time.Millisecond
	// An answer of Admit that is not final is kept this long, so that a crowd shares it.
	admissionLife = 100 * time.Millisecond
	// newHomeBeats puts a new home's count far ahead of any marker that the old one may still get.
	newHomeBeats = 1000
)

// Store is what the keeper needs of the ledger.
type Store interface {
	ID() string
	journal.Homes
	List(ctx context.Context) ([]journal.Sale, error)
}

// Keeper decides whether this process may use its Redis with its database, and keeps its heartbeat. It is safe for concurrent use.
type Keeper struct {
	engine *engine.Engine
	store  Store
	script plain.Script

	admitted atomic.Bool
	// detached is set for good once the database is gone. A write-behind sale must then stop too, as nothing will catch up with it.
	detached atomic.Pointer[error]

	turn chan struct{} // a mutex that a context can give up on; it guards the fields below
	memory
	// lastBeat is the home's count after this process's last heartbeat.
	lastBeat    int64
	admission   error
	admissionAt time.Time
}

// New returns the keeper of a process that has yet to look at either store. The script is lua/entry/marker.lua.
func New(e *engine.Engine, store Store, script plain.Script) *Keeper {
	return &Keeper{engine: e, store: store, script: script, turn: make(chan struct{}, 1)}
}

func (k *Keeper) prefix() string { return k.engine.Config().Prefix }

func (k *Keeper) queryContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, k.engine.Config().Timeout)
}

func (k *Keeper) locked(ctx context.Context, work func(context.Context) error) error {
	select {
	case k.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-k.turn }()
	return work(ctx)
}

// Admit returns nil if this process may write to the sales that its Redis holds.
func (k *Keeper) Admit(ctx context.Context) error {
	if cause := k.detached.Load(); cause != nil {
		return *cause
	}
	if k.admitted.Load() {
		return nil
	}
	return k.locked(ctx, func(ctx context.Context) error {
		if k.admitted.Load() {
			return nil
		}
		if time.Since(k.admissionAt) > admissionLife {
			if k.admission = k.admit(ctx); ctx.Err() == nil {
				k.admissionAt = time.Now()
			}
		}
		return k.admission
	})
}

func (k *Keeper) admit(ctx context.Context) error {
	found, err := k.readMarker(ctx)
	switch {
	case err != nil:
		return err
	case !found.exists() && k.sawOtherDatabase:
		return k.wrongDatabase(found)
	case !found.exists():
		return nil // An unmarked Redis has no sale to harm, and loading one into it takes Reside.
	}
	ownDatabase := found.database.Instance == k.store.Database().Instance
	if ownDatabase && found.inUse() && !k.hasMovedFrom(ctx, found) {
		k.becomeResident(found.home)
		return nil
	}
	err = k.reside(ctx)
	if ledgerIsDown := err != nil && !isRefusal(err); ownDatabase && ledgerIsDown {
		k.becomeResident(found.home) // A write-behind sale goes on.
		return nil
	}
	return err
}

// hasMovedFrom is false if the ledger does not say soon, since a write-behind sale must not wait for it.
func (k *Keeper) hasMovedFrom(ctx context.Context, found marker) bool {
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	home, err := k.readHome(ctx)
	return err == nil && home.ID != found.home
}

func isRefusal(err error) bool {
	return errors.Is(err, problem.ErrWrongRedis) || errors.Is(err, problem.ErrWrongLedger)
}

func (k *Keeper) becomeResident(home string) {
	k.memory = memory{residentOf: home}
	k.admitted.Store(true)
}

// Reside returns the id of the home if this process's Redis is it, or has now become it.
func (k *Keeper) Reside(ctx context.Context) (id string, err error) {
	err = k.locked(ctx, func(ctx context.Context) error {
		err := k.reside(ctx)
		if isRefusal(err) {
			k.admitted.Store(false)
			k.admission, k.admissionAt = err, time.Now()
		}
		id = k.residentOf
		return err
	})
	return id, err
}

// reside watches the heartbeat for as long as it takes to tell.
func (k *Keeper) reside(ctx context.Context) error {
	var first journal.Home
	for began := (time.Time{}); ; {
		seen, err := k.readEvidence(ctx)
		if err != nil {
			return err
		}
		if seen.isCopyOfDatabase() {
			k.sawOtherDatabase = true
			return k.wrongDatabase(seen.marker)
		}
		if began.IsZero() || seen.home.ID != first.ID {
			first, began = seen.home, time.Now()
		}
		seen.beatsHeard, seen.watched = seen.home.Beats-first.Beats, time.Since(began)
		if verdict := judge(seen); verdict != keepWatching {
			// ErrMoved means that another process changed the home first.
			if err := k.carryOut(ctx, verdict, seen); !errors.Is(err, journal.ErrMoved) {
				return err
			}
		}
		if err := engine.Sleep(ctx, watchPoll); err != nil {
			return err
		}
	}
}

// readEvidence reads the ledger first, since residents stamp the marker after it.
func (k *Keeper) readEvidence(ctx context.Context) (seen evidence, err error) {
	if seen.home, err = k.readHome(ctx); err != nil {
		return seen, err
	}
	if seen.marker, err = k.readMarker(ctx); err != nil {
		return seen, err
	}
	seen.memory, seen.database = k.memory, k.store.Database()
	seen.address, err = k.address(ctx)
	return seen, err
}

func (k *Keeper) readHome(ctx context.Context) (journal.Home, error) {
	ctx, cancel := k.queryContext(ctx)
	defer cancel()
	home, err := k.store.Home(ctx, k.prefix())
	if err = problem.Ledger(err); errors.Is(err, journal.ErrDetached) {
		k.detached.Store(&err)
	}
	return home, err
}

func (k *Keeper) carryOut(ctx context.Context, v verdict, seen evidence) error {
	switch v {
	case join:
		return k.stampAndReside(ctx, seen.marker, seen.home)
	case revive:
		return k.claim(ctx, seen, seen.home.ID, seen.home.Beats+1)
	case restoreRecord:
		return k.claim(ctx, seen, seen.marker.home, seen.marker.beats+1)
	case becomeFirstHome:
		return k.claim(ctx, seen, rand.Text(), 1)
	case takeOver:
		if name, err := k.writeBehindSale(ctx); err != nil {
			return err
		} else if name != "" {
			return wrongRedis(seen, fmt.Sprintf(", which may hold orders of the write-behind sale %q that the ledger lacks", name))
		}
		return k.claimAnew(ctx, seen)
	default:
		k.sawHomeElsewhere = true
		return wrongRedis(seen, "")
	}
}

func (k *Keeper) wrongDatabase(found marker) error {
	other := "another database"
	if found.database.Address != "" {
		other = "the database at " + found.database.Address
	}
	return fmt.Errorf("%w: the sales in this Redis belong to %s, and this process has a copy of it, at %s; "+
		"give the copy a Redis or a key prefix of its own, or if the database has moved for good, run: stockade sale move",
		problem.ErrWrongLedger, other, k.store.Database().Address)
}

func wrongRedis(seen evidence, detail string) error {
	return fmt.Errorf("%w: this ledger's sales live in the Redis at %s%s, and this process has another, at %s; "+
		"check its address, or to move them here for good, run: stockade sale move", problem.ErrWrongRedis, seen.home.Address, detail, seen.address)
}

// writeBehindSale returns the name of one under the prefix, or "".
func (k *Keeper) writeBehindSale(ctx context.Context) (string, error) {
	ctx, cancel := k.queryContext(ctx)
	defer cancel()
	sales, err := k.store.List(ctx)
	for _, sale := range sales {
		if sale.Prefix == k.prefix() && sale.Durability == codec.WriteBehind {
			return sale.Name, nil
		}
	}
	return "", problem.Ledger(err)
}

// claimAnew makes this process's Redis a new home, which evicts the residents of the old one.
func (k *Keeper) claimAnew(ctx context.Context, seen evidence) error {
	return k.claim(ctx, seen, rand.Text(), max(seen.home.Beats, seen.marker.beats)+newHomeBeats)
}

// claim records this process's Redis as the home, in both stores. It returns ErrMoved if the ledger's record is no longer as seen.
func (k *Keeper) claim(ctx context.Context, seen evidence, id string, beats int64) error {
	next := journal.Home{ID: id, Address: seen.address, Beats: beats}
	queryCtx, cancel := k.queryContext(ctx)
	defer cancel()
	if err := k.store.ClaimHome(queryCtx, k.prefix(), seen.home, next); errors.Is(err, journal.ErrMoved) {
		return err
	} else if err != nil {
		return problem.Ledger(err)
	}
	k.residentOf, k.lastBeat = id, beats
	return k.stampAndReside(ctx, seen.marker, next)
}

func (k *Keeper) stampAndReside(ctx context.Context, found marker, home journal.Home) error {
	expected := cmp.Or(found.home, home.ID)
	before, err := k.stamp(ctx, expected, home)
	if err != nil {
		return err
	}
	if before.exists() && before.home != expected {
		return k.wrongDatabase(before) // A process with another database got there first.
	}
	k.becomeResident(home.ID)
	return nil
}
