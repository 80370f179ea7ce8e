package httpapi

import (
	"context"
	"time"

	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/lock"
)

type acquireRequest struct {
	Name    string    `json:"name"`
	Also    []string  `json:"also,omitempty" doc:"More names, taken all or none."`
	Lease   duration  `json:"lease,omitempty" example:"30s" doc:"30s by default. Renew the lock before it ends."`
	Wait    duration  `json:"wait,omitempty" example:"5s" doc:"How long to queue, up to 5m. By default a busy lock is refused at once."`
	Mode    lock.Mode `json:"mode,omitempty" enum:"write,read,semaphore" doc:"write by default, or semaphore with permits."`
	Permits *int      `json:"permits,omitempty" doc:"The size of a semaphore."`
	Weight  *int      `json:"weight,omitempty" doc:"How many of the permits to take. 1 by default."`
	MinHold duration  `json:"min_hold,omitempty" example:"1m" doc:"Keeps the lock for at least this long from its grant, even if it is released sooner."`
	Owner   string    `json:"owner,omitempty" doc:"Unique to this holder. Repeating a request with it gives the same grant. The default is random."`
	HoldID  string    `json:"hold_id,omitempty" doc:"Names one of the owner's holds. The same id again is a retry, and another id re-enters the lock."`
}

func (in *acquireRequest) requestedWait() duration { return in.Wait }

type renewRequest struct {
	Name  string   `json:"name"`
	Also  []string `json:"also,omitempty"`
	Owner string   `json:"owner"`
	Lease duration `json:"lease,omitempty" example:"30s" doc:"The last lease by default."`
}

type releaseRequest struct {
	Name   string   `json:"name"`
	Also   []string `json:"also,omitempty"`
	Owner  string   `json:"owner"`
	HoldID string   `json:"hold_id,omitempty" doc:"The hold to end, as it was acquired. The lock is freed with the owner's last."`
}

type breakRequest struct {
	Name  string `json:"name"`
	Owner string `json:"owner" doc:"The holder, as the lock's state reports it."`
}

type lockGrant struct {
	Owner  string           `json:"owner"`
	Fence  int64            `json:"fence" doc:"Higher than that of any earlier grant of the name."`
	Fences map[string]int64 `json:"fences,omitempty" doc:"Each name's own fence, when there are several."`
}

func grantOf(grant lock.Grant) lockGrant {
	if len(grant.Fences) == 1 {
		grant.Fences = nil
	}
	return lockGrant(grant)
}

type lockQuery struct {
	Name string `json:"name"`
}

type lockNames struct {
	Locks []string `json:"locks"`
}

type lockPageQuery struct {
	Prefix string `json:"prefix,omitempty" doc:"Only names that start with this."`
	Cursor string `json:"cursor,omitempty" doc:"The last page's next."`
}

type lockPage struct {
	Locks []wire.Lock `json:"locks" doc:"About 100, each with its first 20 holders and waiters. There may be none before the last page."`
	Next  string      `json:"next,omitempty" doc:"The next page's cursor. The last page has none."`
}

func (s *Server) addLockRoutes() {
	handle(s, route{
		pattern: "POST /v1/locks/acquire", name: "acquire_lock", role: application,
		summary: "Acquire a lock. A waiter that disconnects leaves the queue",
	}, s.acquire)
	handle(s, route{
		pattern: "POST /v1/locks/renew", name: "renew_lock", role: application,
		summary: "Restart a lock's lease",
	}, func(ctx context.Context, _ string, in *renewRequest) (lockGrant, error) {
		grant, err := s.locks.Renew(ctx, in.Owner, time.Duration(in.Lease), append(in.Also, in.Name)...)
		return grantOf(grant), err
	})
	handle(s, route{
		pattern: "POST /v1/locks/release", name: "release_lock", role: application,
		summary: "Release a lock",
	}, func(ctx context.Context, _ string, in *releaseRequest) (nothing, error) {
		return nothing{}, s.locks.ReleaseHold(ctx, in.Owner, in.HoldID, append(in.Also, in.Name)...)
	})
	handle(s, route{
		pattern: "GET /v1/locks", name: "list_locks", role: application,
		summary: "List the locks that are in use",
	}, func(ctx context.Context, _ string, _ *nothing) (lockNames, error) {
		names, err := s.locks.Names(ctx)
		return lockNames{Locks: names}, err
	})
	handle(s, route{
		pattern: "GET /v1/locks/show", name: "show_lock", role: application,
		summary: "Read who holds a lock and who waits for it",
	}, func(ctx context.Context, _ string, in *lockQuery) (wire.LockState, error) {
		state, err := s.locks.Show(ctx, in.Name)
		return wire.LockStateOf(state), err
	})
	handle(s, route{
		pattern: "GET /v1/locks/held", name: "list_held_locks", role: admin,
		summary: "List the locks that are in use with their holders, a page at a time",
	}, s.listHeldLocks)
	handle(s, route{
		pattern: "POST /v1/locks/break", name: "break_lock", role: admin, logged: true,
		summary: "Take a lock from a holder, whatever its holds and its min_hold",
	}, func(ctx context.Context, _ string, in *breakRequest) (nothing, error) {
		return nothing{}, s.locks.Break(ctx, in.Name, in.Owner)
	})
}

func (s *Server) listHeldLocks(ctx context.Context, _ string, in *lockPageQuery) (lockPage, error) {
	found, err := s.locks.List(ctx, in.Prefix, in.Cursor)
	page := lockPage{Locks: make([]wire.Lock, len(found.Locks)), Next: found.Next}
	for i, listed := range found.Locks {
		page.Locks[i] = wire.Lock{Name: listed.Name, LockState: wire.LockStateOf(listed.State)}
	}
	return page, err
}

func (s *Server) acquire(ctx context.Context, _ string, in *acquireRequest) (lockGrant, error) {
	options := append(make([]lock.Option, 0, 8),
		lock.Also(in.Also...), lock.Lease(time.Duration(in.Lease)), lock.Wait(time.Duration(in.Wait)), lock.Owner(in.Owner),
		lock.HoldID(in.HoldID), lock.MinHold(time.Duration(in.MinHold)))
	if in.Weight != nil {
		options = append(options, lock.Weight(*in.Weight))
	}
	switch {
	case in.Mode != "" && in.Mode != lock.ModeWrite && in.Mode != lock.ModeRead && in.Mode != lock.ModeSemaphore:
		return lockGrant{}, badField("mode", "is %.40q; it must be write, read or semaphore", in.Mode)
	case in.Permits != nil && in.Mode != "" && in.Mode != lock.ModeSemaphore:
		return lockGrant{}, badField("permits", "is for a semaphore, but the mode is %s", in.Mode)
	case in.Permits != nil:
		options = append(options, lock.Permits(*in.Permits))
	case in.Mode == lock.ModeSemaphore:
		return lockGrant{}, badField("permits", "is missing, and a semaphore needs it")
	case in.Mode == lock.ModeRead:
		options = append(options, lock.Read())
	}
	grant, err := s.locks.Grant(ctx, in.Name, options...)
	if err == nil && in.Owner == "" && ctx.Err() != nil {
		// The caller left as its turn came, and nobody else knows the owner.
		for name := range grant.Fences {
			_ = s.locks.Break(context.WithoutCancel(ctx), name, grant.Owner) // failing that, the lease frees it
		}
		return lockGrant{}, ctx.Err()
	}
	return grantOf(grant), err
}
