package replica

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// Role says who commits an entry: see lua/model/log.lua.
type Role int

// The roles.
const (
	Alone    Role = iota // its writer, who owes nobody else anything
	Leader               // its writer, who then goes on until no entry waits
	Follower             // another process, which will publish a notice
)

// Reply is what a script call says of the state in which it left the shard. All who shared the call share it.
type Reply struct {
	Epoch int64
	journal.Position
	// Wrote means that the entry at Position is this call's. It is then in Entry, unless the role is Follower.
	Wrote bool
	Role  Role
	Entry journal.Entry

	await  sync.Once
	waiter *waiter
}

type offer struct {
	epoch int64
	entry journal.Entry
}

// maxOffered bounds memory while the ledger is down. The log in Redis has the entries too.
const maxOffered = 256

// Written starts the commit of a reply's entry. Call it once, as soon as the reply arrives.
// Awaited means that a caller is going to verify it.
func (r *Replica) Written(reply *Reply, awaited bool) {
	if awaited {
		r.waiterFor(reply)
	}
	if reply.Role == Follower {
		return
	}
	r.mu.Lock()
	if r.offered == nil {
		r.offered = map[int64]offer{}
	}
	if len(r.offered) < maxOffered {
		r.offered[reply.Seq] = offer{reply.Epoch, reply.Entry}
	} else {
		r.needsCheck = true
	}
	r.leading = r.leading || reply.Role == Leader
	// If no other process has written since this one committed, a gap before the entry is a reply on another connection.
	if now := r.host.Now(); reply.Role == Alone && now.Sub(r.committedAt) < markDelay && len(r.offered) == 1 {
		r.reorderUntil = now.Add(reorderTime)
	}
	r.mu.Unlock()
	r.host.Wake()
}

func (r *Replica) waiterFor(reply *Reply) *waiter {
	reply.await.Do(func() {
		var readAfter time.Duration
		if reply.Wrote {
			readAfter = r.host.NoticeTimeout() // its commit is under way, here or elsewhere
		}
		r.mu.Lock()
		reply.waiter = r.issue(&waiter{Position: reply.Position, epoch: reply.Epoch, hasPosition: true}, readAfter)
		needsStep := !reply.waiter.settled && (!reply.Wrote || reply.Role == Follower)
		r.mu.Unlock()
		if needsStep {
			r.host.Wake()
		}
	})
	return reply.waiter
}

// Committed waits until the state that gave a reply is in SQL. It returns false if the history went another way.
func (r *Replica) Committed(ctx context.Context, reply *Reply) (bool, error) {
	if r.Known().Exists && r.Known().Position == reply.Position {
		return true, nil
	}
	return r.wait(ctx, r.waiterFor(reply))
}

// Verify reports whether the answers in a reply may be passed on: the state that gave them is
// committed, and lacked nothing that was acknowledged before since. before is what Known returned
// just before the request was sent. If they may not, sending it again gives answers that can.
func (r *Replica) Verify(ctx context.Context, reply *Reply, before *SeenCursor, since time.Time) (bool, error) {
	// The ledger takes an entry only if it continues all that was acknowledged.
	if reply.Wrote {
		return r.committedOrSynced(ctx, reply)
	}

	// A reply that wrote nothing may come from a replica that is stuck in the past. It
	// must not be behind a cursor that is recent enough.
	reference, readAfterReply := before, false
	if reference.At.Before(since) {
		reference, readAfterReply = r.Known(), true
	}
	if reference.At.Before(since) {
		var err error
		if reference, err = r.ReadCursor(ctx); err != nil {
			return false, err
		}
	}
	switch {
	case reference.Deleted:
		r.Check()
		return false, problem.ErrGone
	case reply.Seq >= reference.Seq:
		return r.committedOrSynced(ctx, reply)
	case readAfterReply:
		return false, nil // Others may only have written since. The next attempt has this cursor as before.
	}
	return false, r.Sync(ctx)
}

// committedOrSynced puts Redis right before it returns false. A Redis with another
// history would otherwise go on giving answers that are known at once to be void.
func (r *Replica) committedOrSynced(ctx context.Context, reply *Reply) (bool, error) {
	committed, err := r.Committed(ctx, reply)
	if !committed && err == nil {
		err = r.Sync(ctx)
	}
	return committed, err
}

// Sync waits until Redis has the ledger's history, and all that it holds now is committed.
func (r *Replica) Sync(ctx context.Context) error {
	for {
		r.mu.Lock()
		w := r.issue(&waiter{}, 0)
		r.mu.Unlock()
		r.host.Wake()
		if committed, err := r.wait(ctx, w); committed || err != nil {
			return err
		}
	}
}

// SyncFully is Sync for as long as the work takes.
func (r *Replica) SyncFully(ctx context.Context) error {
	for {
		if err := r.Sync(ctx); !errors.Is(err, ErrSlow) {
			return err
		}
	}
}

// Notice tells other processes what a leader has committed.
type Notice struct {
	Epoch int64
	// IDs are those of consecutive entries, from First on.
	First int64
	IDs   []string
	// Vacant means that the leader has left, so another process must take over, even for entries that no caller waits for.
	Vacant bool
}

// Hear takes in another process's notice. Notices may be lost, late or repeated.
func (r *Replica) Hear(notice Notice) {
	r.mu.Lock()
	r.takeIn(notice)
	// No later notice will tell of an entry that this one has passed. Its own was lost, or its writer committed it alone.
	passedOver := slices.ContainsFunc(r.waiters, func(w *waiter) bool { return w.hasPosition && w.Seq < notice.First })
	r.mu.Unlock()
	if passedOver || notice.Vacant {
		r.Check()
	}
}

// takeIn needs r.mu.
func (r *Replica) takeIn(notice Notice) {
	if len(notice.IDs) == 0 {
		return
	}
	r.recent.add(notice.First, notice.IDs)
	last := journal.Position{Seq: notice.First + int64(len(notice.IDs)) - 1, ID: notice.IDs[len(notice.IDs)-1]}
	if known := *r.Known(); known.Epoch == notice.Epoch && known.Seq < last.Seq {
		known.Position = last
		r.known.Store(&known)
	}
	r.settleKnown()
}
