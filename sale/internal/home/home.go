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
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/plain"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

const (
	// BeatInterval is how often residents call Beat.
	BeatInterval = 500 * time.Millisecond
	// After this much silence a home has no residents, as far as its own Redis is concerned.
	quiet = 3 * BeatInterval
	// Another Redis must itself have watched the silence for this long, since the database may have been down.
	strangersWatch = 3 * time.Second
	watchPoll      = 50 * time.Millisecond
	// A verdict that is not final is kept this long, so that a crowd shares it.
	verdictLife = 100 * time.Millisecond
	// A marker is stamped just after the ledger, so it may be this many beats behind.
	beatsBehind = 2
)

// Store is what the keeper needs of the ledger.
type Store interface {
	ID() string
	journal.Homes
	List(ctx context.Context) ([]journal.Sale, error)
}

// Keeper is one process's standing. It is safe for concurrent use.
type Keeper struct {
	engine  *engine.Engine
	store   Store
	script  plain.Script
	address string

	admitted atomic.Bool

	turn chan struct{} // a mutex that a context can give up on, for the rest
	// home is the id of the home that this process is a resident of, or "".
	home string
	// stranger means that it has seen others keep the home alive elsewhere, so it never takes over unasked.
	stranger bool
	// cloned means that it has seen the marker name another database.
	cloned    bool
	beatLast  bool
	verdict   error
	verdictAt time.Time
}

// New returns the keeper of a process that has yet to look at either store. The script is lua/entry/marker.lua.
func New(e *engine.Engine, store Store, script plain.Script) *Keeper {
	return &Keeper{engine: e, store: store, script: script, address: addressOf(e.Redis()), turn: make(chan struct{}, 1)}
}

func addressOf(rdb redis.UniversalClient) string {
	if cluster, ok := rdb.(*redis.ClusterClient); ok {
		return strings.Join(slices.Sorted(slices.Values(cluster.Options().Addrs)), ",")
	}
	options := rdb.(*redis.Client).Options()
	return fmt.Sprintf("%s/%d", options.Addr, options.DB)
}

func (k *Keeper) prefix() string { return k.engine.Config().Prefix }

func (k *Keeper) alone(ctx context.Context, work func(context.Context) error) error {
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
	if k.admitted.Load() {
		return nil
	}
	return k.alone(ctx, func(ctx context.Context) error {
		if k.admitted.Load() {
			return nil
		}
		if time.Since(k.verdictAt) > verdictLife {
			if k.verdict = k.admit(ctx); ctx.Err() == nil {
				k.verdictAt = time.Now()
			}
		}
		return k.verdict
	})
}

func (k *Keeper) admit(ctx context.Context) error {
	found, err := k.readMarker(ctx)
	ownDatabase := found.database.Instance == k.store.Database().Instance
	switch {
	case err != nil:
		return err
	case found.home == "" && k.cloned:
		return k.wrongDatabase(found)
	case found.home == "":
		return nil // For now. Loading a sale takes Reside.
	case ownDatabase && found.age <= quiet:
		k.settle(found.home)
		return nil
	}
	err = k.reside(ctx)
	ledgerIsDown := err != nil && !errors.Is(err, problem.ErrWrongRedis) && !errors.Is(err, problem.ErrWrongLedger)
	if ownDatabase && ledgerIsDown {
		k.settle(found.home) // A write-behind sale goes on.
		return nil
	}
	return err
}

func (k *Keeper) settle(home string) {
	k.home, k.stranger, k.cloned = home, false, false
	k.admitted.Store(true)
}

// Reside returns the id of the home if this process's Redis is it, or has now become it.
func (k *Keeper) Reside(ctx context.Context) (id string, err error) {
	err = k.alone(ctx, func(ctx context.Context) error {
		err := k.reside(ctx)
		if errors.Is(err, problem.ErrWrongRedis) || errors.Is(err, problem.ErrWrongLedger) {
			k.admitted.Store(false)
			k.verdict, k.verdictAt = err, time.Now()
		}
		id = k.home
		return err
	})
	return id, err
}

// reside watches the heartbeat for as long as it takes to tell.
func (k *Keeper) reside(ctx context.Context) error {
	var first journal.Home
	for began := (time.Time{}); ; {
		home, found, err := k.look(ctx)
		if err != nil {
			return err
		}
		if began.IsZero() || home.ID != first.ID {
			first, began = home, time.Now()
		}
		settled, err := k.judge(ctx, home, found, home.Beats-first.Beats, time.Since(began))
		if settled || err != nil && !errors.Is(err, journal.ErrMoved) {
			return err
		}
		if err := engine.Sleep(ctx, watchPoll); err != nil {
			return err
		}
	}
}

// judge makes this process a resident, refuses, or does neither yet. It has seen so many beats while it watched.
func (k *Keeper) judge(ctx context.Context, home journal.Home, found marker, beats int64, watched time.Duration) (settled bool, err error) {
	if err := k.checkDatabase(home, found); err != nil {
		return false, err
	}
	var (
		hasMarker   = found.home != "" && found.home == home.ID
		markerKeeps = hasMarker && found.beats+beatsBehind >= home.Beats
		wasResident = k.home != "" && k.home == home.ID && (hasMarker || found.home == "")
		looksEmpty  = found.home == "" && home.Address == k.address
		// The ledger was restored to before this Redis became the home.
		ledgerForgot = found.home != "" && !hasMarker && found.beats >= home.Beats
		formerHome   = found.home != "" && !hasMarker && !ledgerForgot
		silent       = home.Silence > quiet
	)
	switch {
	case markerKeeps || wasResident:
		return true, k.stampAndSettle(ctx, found, home)
	case home.ID == "" && found.home == "":
		return k.claim(ctx, home, found, rand.Text(), 1)
	case hasMarker && silent || looksEmpty && silent:
		return k.claim(ctx, home, found, home.ID, home.Beats+1)
	case ledgerForgot && (silent || home.ID == ""):
		return k.claim(ctx, home, found, found.home, found.beats+1)
	case formerHome, beats > beatsBehind, k.stranger && !hasMarker && !looksEmpty:
		k.stranger = true
		return false, k.wrongRedis(home, "")
	case watched < strangersWatch || !silent:
		return false, nil
	}
	if name, err := k.writeBehindSale(ctx); err != nil {
		return false, err
	} else if name != "" {
		return false, k.wrongRedis(home, fmt.Sprintf(", which may hold orders of the write-behind sale %q that the ledger lacks", name))
	}
	return k.claim(ctx, home, found, rand.Text(), home.Beats+moveBeats)
}

// checkDatabase refuses a database that is not the one that the marker names.
func (k *Keeper) checkDatabase(home journal.Home, found marker) error {
	mine := k.store.Database()
	// A server that restarts or fails over is another instance, at the same address.
	hasTheHeartbeat := found.home == home.ID && found.beats <= home.Beats+beatsBehind
	sameAddress := found.database.Address == mine.Address && (found.age > quiet || hasTheHeartbeat)
	switch {
	case found.home == "" && !k.cloned, found.database.Instance == mine.Instance, sameAddress:
		return nil
	case k.home != "" && k.home == found.home && hasTheHeartbeat:
		return nil // A resident's own connections have followed a failover.
	}
	k.cloned = true
	return k.wrongDatabase(found)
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

func (k *Keeper) wrongRedis(home journal.Home, detail string) error {
	return fmt.Errorf("%w: this ledger's sales live in the Redis at %s%s, and this process has another, at %s; "+
		"check its address, or to move them here for good, run: stockade sale move", problem.ErrWrongRedis, home.Address, detail, k.address)
}

func (k *Keeper) writeBehindSale(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, k.engine.Config().Timeout)
	defer cancel()
	sales, err := k.store.List(ctx)
	for _, sale := range sales {
		if sale.Prefix == k.prefix() && sale.Durability == codec.WriteBehind {
			return sale.Name, nil
		}
	}
	return "", problem.Ledger(err)
}

// moveBeats puts a new home's count far ahead of any marker that the old one may still get.
const moveBeats = 1000

func (k *Keeper) claim(ctx context.Context, was journal.Home, found marker, id string, beats int64) (settled bool, err error) {
	next := journal.Home{ID: id, Address: k.address, Beats: beats}
	queryCtx, cancel := context.WithTimeout(ctx, k.engine.Config().Timeout)
	defer cancel()
	if err := k.store.ClaimHome(queryCtx, k.prefix(), was, next); errors.Is(err, journal.ErrMoved) {
		return false, err
	} else if err != nil {
		return false, problem.Ledger(err)
	}
	k.home, k.beatLast = id, true
	return true, k.stampAndSettle(ctx, found, next)
}

func (k *Keeper) stampAndSettle(ctx context.Context, found marker, home journal.Home) error {
	expected := found.home
	if expected == "" {
		expected = home.ID
	}
	before, err := k.stamp(ctx, expected, home)
	if err == nil && before.home != "" && before.home != expected {
		return k.wrongDatabase(before) // A process with another database got there first.
	}
	if err == nil {
		k.settle(home.ID)
	}
	return err
}

// Move makes this process's Redis and database a pair, whatever either was paired with.
// Unless forced, it refuses where that could lose orders.
func (k *Keeper) Move(ctx context.Context, force bool) error {
	return k.alone(ctx, func(ctx context.Context) error {
		for {
			home, found, err := k.look(ctx)
			if err == nil && !force {
				err = k.checkMove(ctx, home, found)
			}
			if err != nil {
				return err
			}
			if _, err := k.claim(ctx, home, found, rand.Text(), max(home.Beats, found.beats)+moveBeats); !errors.Is(err, journal.ErrMoved) {
				return err
			}
		}
	})
}

func (k *Keeper) checkMove(ctx context.Context, home journal.Home, found marker) error {
	if k.checkDatabase(home, found) != nil && found.home != "" && found.age <= quiet {
		return fmt.Errorf("%w: processes are using this Redis with the database at %s; stop them first",
			problem.ErrUncopied, found.database.Address)
	}
	if found.home == home.ID || home.Silence > quiet {
		return nil
	}
	name, err := k.writeBehindSale(ctx)
	if name != "" {
		return fmt.Errorf("%w: processes are still selling the write-behind sale %q from the Redis at %s; "+
			"stop them first, which copies their orders", problem.ErrUncopied, name, home.Address)
	}
	return err
}
