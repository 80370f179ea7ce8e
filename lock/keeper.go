package lock

import (
	"container/heap"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// hold is a granted claim. Re-entry gives it several users.
type hold struct {
	claim
	locker *Locker
	fence  int64

	// Once the keeper has the hold, its mutex guards these.
	expiresAt instant
	renewAt   instant
	users     []*Lock
	lost      error
	index     int  // in the keeper's schedule
	isDue     bool // it is in the keeper's list of those
	oneUser   [1]*Lock
}

// trusted is the part of a lease that a holder counts on. The rest allows for
// clocks that drift and timers that fire late, and lets the holder stop.
func trusted(lease time.Duration) time.Duration { return lease - lease/10 }

// confirm records that Redis gave a full lease to a request sent at sentAt.
func (h *hold) confirm(sentAt instant) {
	h.expiresAt = max(h.expiresAt, sentAt+trusted(h.lease))
	// Rounding makes renewals fall due together, and so share batches.
	h.renewAt = (sentAt + h.lease/3).Truncate(min(h.lease/16, 100*time.Millisecond))
}

func (h *hold) dueAt() instant { return min(h.renewAt, h.expiresAt) }

// keeper renews holds, and ends those that it cannot, with one timer for all.
type keeper struct {
	mu       sync.Mutex
	schedule schedule
	timer    *time.Timer
	firesAt  instant
	due      []*hold // waiting for a renewer
	renewers int
}

// maxRenewers fills the batches, and keeps a burst of renewals from crowding out other calls.
const maxRenewers = 1024

func (k *keeper) init() {
	k.firesAt = forever
	k.timer = time.AfterFunc(forever, k.tick)
}

// add starts to keep a new hold for its first user.
func (k *keeper) add(h *hold, user *Lock) {
	h.users = append(h.oneUser[:0], user)
	k.mu.Lock()
	defer k.mu.Unlock()
	heap.Push(&k.schedule, h)
	k.arm()
}

// join adds a user, unless the hold has ended.
func (k *keeper) join(h *hold, user *Lock) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.expire(h); !h.kept() {
		return false
	}
	h.users = append(h.users, user)
	return true
}

// leave removes a user. After the last, the hold is no longer renewed.
func (k *keeper) leave(h *hold, user *Lock) (last bool, lost error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.expire(h)
	if len(h.users) == 1 && h.kept() {
		heap.Remove(&k.schedule, h.index)
	}
	h.users = slices.DeleteFunc(h.users, func(other *Lock) bool { return other == user })
	return len(h.users) == 0, h.lost
}

// check ends a hold that is overdue, without waiting for the timer.
func (k *keeper) check(h *hold) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.expire(h)
}

func (h *hold) kept() bool { return h.lost == nil && len(h.users) > 0 }

func (k *keeper) expire(h *hold) {
	if now() >= h.expiresAt {
		k.lose(h, errNotRenewed)
	}
}

func (k *keeper) lose(h *hold, cause error) {
	if !h.kept() {
		return
	}
	heap.Remove(&k.schedule, h.index)
	h.lost = named(h.name, cause)
	for _, user := range h.users {
		user.end(h.lost)
	}
}

// arm only ever brings the timer forward, so most grants do not touch it.
func (k *keeper) arm() {
	if len(k.schedule) > 0 && k.schedule[0].dueAt() < k.firesAt {
		k.firesAt = k.schedule[0].dueAt()
		k.timer.Reset(k.firesAt - now())
	}
}

func (k *keeper) tick() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for at := now(); len(k.schedule) > 0 && k.schedule[0].dueAt() <= at; {
		h := k.schedule[0]
		if k.expire(h); h.kept() {
			// Unless this renewal is confirmed by then, another joins it.
			h.renewAt = at + min(h.lease/10, time.Second)
			heap.Fix(&k.schedule, h.index)
			k.enqueue(h)
		}
	}
	k.firesAt = forever
	k.arm()
}

func (k *keeper) enqueue(h *hold) {
	if h.isDue {
		return
	}
	h.isDue, k.due = true, append(k.due, h)
	if k.renewers < maxRenewers {
		k.renewers++
		go k.renewUntilDone()
	}
}

func (k *keeper) renewUntilDone() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.due) > 0 {
		h := k.due[0]
		k.due[0] = nil
		k.due, h.isDue = k.due[1:], false
		if h.kept() {
			k.renew(h)
		}
	}
	k.renewers--
}

func (k *keeper) renewAll() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, h := range slices.Clone(k.schedule) {
		k.renew(h)
	}
}

// renew holds k.mu, except while it waits for Redis.
func (k *keeper) renew(h *hold) {
	k.mu.Unlock()
	a, err := h.locker.renew(h.locker.life, h.name, h.owner, h.lease)
	k.mu.Lock()
	k.expire(h)
	switch {
	case errors.Is(err, ErrNotHeld), err == nil && a.fence != h.fence:
		k.lose(h, errForgotten)
	case err == nil && h.kept():
		h.confirm(a.sentAt)
		heap.Fix(&k.schedule, h.index)
		k.arm()
	}
}

// windDown is how long closing waits for holders to release their locks.
const windDown = time.Second

// close ends every hold, lets its users stop, and returns the holds that they have left.
func (k *keeper) close(ctx context.Context) []*hold {
	k.mu.Lock()
	k.timer.Stop()
	k.firesAt = forever
	holds := slices.Clone(k.schedule)
	for _, h := range holds {
		k.lose(h, errClosed)
	}
	k.mu.Unlock()

	inUse := func(h *hold) bool {
		k.mu.Lock()
		defer k.mu.Unlock()
		return len(h.users) > 0
	}
	for giveUpAt := now() + windDown; slices.ContainsFunc(holds, inUse) && now() < giveUpAt; {
		if engine.Sleep(ctx, 5*time.Millisecond) != nil {
			break
		}
	}
	return slices.DeleteFunc(holds, inUse)
}

// schedule is a heap of holds by the time of their next event.
type schedule []*hold

func (s *schedule) Len() int           { return len(*s) }
func (s *schedule) Less(i, j int) bool { return (*s)[i].dueAt() < (*s)[j].dueAt() }

func (s *schedule) Swap(i, j int) {
	holds := *s
	holds[i], holds[j] = holds[j], holds[i]
	holds[i].index, holds[j].index = i, j
}

func (s *schedule) Push(x any) {
	h := x.(*hold)
	h.index = len(*s)
	*s = append(*s, h)
}

func (s *schedule) Pop() any {
	last := len(*s) - 1
	h := (*s)[last]
	*s = slices.Delete(*s, last, last+1)
	return h
}
