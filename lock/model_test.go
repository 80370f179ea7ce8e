package lock

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

const modelWaiterTimeoutMS = 300

type modelEntry struct {
	owner      string
	permits    int
	weight     int
	deadlineMS int64
	leaseMS    int64
}

// model is one lock, kept in the plainest way.
type model struct {
	nowMS            int64
	holders, waiters []*modelEntry
}

func indexOf(entries []*modelEntry, owner string) int {
	return slices.IndexFunc(entries, func(e *modelEntry) bool { return e.owner == owner })
}

func (m *model) fits(wanted *modelEntry) bool {
	used := 0
	for _, holder := range m.holders {
		bothRead := holder.permits == readPermits && wanted.permits == readPermits
		bothCount := holder.permits > writePermits && wanted.permits > writePermits
		if used += holder.weight; !bothRead && (!bothCount || used+wanted.weight > wanted.permits) {
			return false
		}
	}
	return true
}

func (m *model) expired(e *modelEntry) bool { return e.deadlineMS < m.nowMS }

func (m *model) settle() {
	m.holders = slices.DeleteFunc(m.holders, m.expired)
	for len(m.waiters) > 0 && (m.expired(m.waiters[0]) || m.fits(m.waiters[0])) {
		if !m.expired(m.waiters[0]) {
			m.holders = append(m.holders, m.waiters[0])
		}
		m.waiters = m.waiters[1:]
	}
}

func (m *model) acquire(owner string, permits, weight int, leaseMS int64, queue bool) error {
	entry := &modelEntry{owner, permits, weight, m.nowMS + modelWaiterTimeoutMS, leaseMS}
	if i := indexOf(m.waiters, owner); i >= 0 && queue {
		m.waiters[i].deadlineMS = entry.deadlineMS
	}
	m.settle()
	if indexOf(m.holders, owner) < 0 && indexOf(m.waiters, owner) < 0 {
		if len(m.waiters) == 0 && m.fits(entry) {
			m.holders = append(m.holders, entry)
		} else if queue {
			m.waiters = append(m.waiters, entry)
		}
	}
	if m.extend(owner, leaseMS) != nil {
		return ErrBusy
	}
	return nil
}

func (m *model) extend(owner string, leaseMS int64) error {
	i := indexOf(m.holders, owner)
	if i < 0 || m.expired(m.holders[i]) {
		return ErrNotHeld
	}
	m.holders[i].leaseMS, m.holders[i].deadlineMS = leaseMS, m.nowMS+leaseMS
	return nil
}

func (m *model) release(owner string) error {
	defer m.settle()
	err := m.extend(owner, 0)
	isOwner := func(e *modelEntry) bool { return e.owner == owner }
	m.holders, m.waiters = slices.DeleteFunc(m.holders, isOwner), slices.DeleteFunc(m.waiters, isOwner)
	return err
}

func (m *model) describe() (lines []string) {
	for i, e := range slices.Concat(m.holders, m.waiters) {
		if !m.expired(e) {
			lines = append(lines, fmt.Sprint(e.owner, i < len(m.holders), e.deadlineMS-m.nowMS))
		}
	}
	return lines
}

func TestScriptsAgreeWithAModel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	client, err := stockade.New(rdb, stockade.Config{Prefix: prefix})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close(t.Context())
	var clockMS atomic.Int64
	clockMS.Store(1_800_000_000_000)
	(*engine.Engine)(client).SetTestClock(func() time.Time { return time.UnixMilli(clockMS.Load()) })
	l, err := New(client, Config{WaiterTimeout: modelWaiterTimeoutMS * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	// Sweeps come at times of their own, and drop waiters that the model would keep.
	l.endLife()
	for i := range l.shards {
		l.shards[i].checkedUntil.Store(int64(forever))
	}

	rapid.Check(t, func(t *rapid.T) {
		name, m := l.newTicket(), model{nowMS: clockMS.Load()}
		permitsOf := rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 1, 2, 2, 3, 5, 5}), 7, 7).Draw(t, "permits")
		who, lease := rapid.IntRange(0, 6), rapid.SampledFrom([]int64{100, 250, 1000})
		agree := func(t *rapid.T, got, want error) {
			if !errors.Is(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		acquire := func(t *rapid.T) {
			n, leaseMS, queue := who.Draw(t, "who"), lease.Draw(t, "lease"), rapid.IntRange(0, 3).Draw(t, "queue") > 0
			c := claim{&terms{permits: permitsOf[n], weight: max(1, min(permitsOf[n], n%3+1)), lease: time.Duration(leaseMS) * time.Millisecond, owner: fmt.Sprint(n), ticket: "-"}, l.shardOf(name), name}
			a, err := l.scripts.acquire(t.Context(), c.shard.replicated(), c.request(queue))
			agree(t, errors.Join(err, a.refusal), m.acquire(c.owner, c.permits, c.weight, leaseMS, queue))
		}
		var lastFence int64
		fences := map[int64]string{}
		t.Repeat(map[string]func(*rapid.T){
			"acquire": acquire, "acquire again": acquire,
			"renew": func(t *rapid.T) {
				owner, leaseMS := fmt.Sprint(who.Draw(t, "who")), lease.Draw(t, "lease")
				_, err := l.Renew(t.Context(), owner, time.Duration(leaseMS)*time.Millisecond, name)
				agree(t, err, m.extend(owner, leaseMS))
				m.settle()
			},
			"release": func(t *rapid.T) {
				owner := fmt.Sprint(who.Draw(t, "who"))
				agree(t, l.Release(t.Context(), owner, name), m.release(owner))
			},
			"wait": func(t *rapid.T) { m.nowMS = clockMS.Add(rapid.Int64Range(1, 260).Draw(t, "ms")) },
			"": func(t *rapid.T) {
				state, err := l.Show(t.Context(), name)
				agree(t, err, nil)
				var lines []string
				for _, e := range slices.Concat(state.Holders, state.Waiters) {
					lines = append(lines, fmt.Sprint(e.Owner, e.Fence > 0, e.ExpiresAfter.Milliseconds()))
					if e.Fence > 0 && fences[e.Fence] != e.Owner {
						if e.Fence <= lastFence {
							t.Fatalf("the fence went from %d to %d", lastFence, e.Fence)
						}
						fences[e.Fence], lastFence = e.Owner, e.Fence
					}
				}
				if !slices.Equal(lines, m.describe()) {
					t.Fatalf("got %q, want %q", lines, m.describe())
				}
			},
		})
	})
}
