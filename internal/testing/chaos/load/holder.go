package load

import (
	"context"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/lock"
)

const (
	// Lease is that of every lock.
	Lease = time.Second

	lockNames = 12
	workTime  = 10 * time.Millisecond
)

func lockName(number int) string { return fmt.Sprint("account", number) }

// held is a lock as *lock.Lock offers it.
type held interface {
	Fence() int64
	Err() error
	Release(context.Context) error
}

type mutex func(ctx context.Context, name string) (held, error)

func stockadeMutex(locks *lock.Locker) mutex {
	return func(ctx context.Context, name string) (held, error) { return locks.Acquire(ctx, name) }
}

func (c *caller) hold(ctx context.Context, name string, acquire mutex) {
	for {
		hold := history.Hold{Name: name, Asked: time.Now()}
		lock, err := acquire(ctx, name)
		if !c.answered(Locks, err) {
			continue
		} else if err != nil {
			c.surprise(history.WrongAnswer, nil, "acquiring %s: %v", name, err)
			continue
		}
		hold.Fence, hold.Sure.From = lock.Fence(), time.Now()

		// It writes whether or not it still has the lock, as one that was paused after looking would.
		access := history.Access{Name: name, Fence: hold.Fence}
		if c.coordinator.Call("Resource.Read", access, &access.Value) != nil {
			return
		}
		time.Sleep(workTime)
		if c.coordinator.Call("Resource.Write", access, new(bool)) != nil {
			return
		}

		if now := time.Now(); lock.Err() == nil {
			hold.Sure.To = now
		}
		c.note(func(b *history.Batch) { b.Holds = append(b.Holds, hold) })
		c.answered(Locks, lock.Release(ctx))
	}
}
