// Package lock provides distributed mutexes, read-write locks and semaphores.
//
// Waiters are served in order and woken by push. A held lock is renewed in the
// background, can be re-entered through its context, and ends that context
// before a rival can get it by expiry. Every grant carries a fence: a number
// that rises from one holder to the next, with which a database can refuse the
// writes of a holder that was paused past its lease.
package lock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
)

// Config adjusts a Locker. The zero value is ready for production.
type Config struct {
	// Lease is how long a lock outlives a holder that has died. A holder keeps
	// its lock through an outage of half as long. The default is 30 seconds.
	Lease time.Duration

	// WaiterTimeout is how long a waiter that has died keeps its place in a
	// queue. Live ones report three times as often. The default is 3 seconds.
	WaiterTimeout time.Duration
}

// Locker acquires locks by name. It is safe for concurrent use. Closing its
// Client ends the waits and the holders' contexts, and gives the holders a second
// to release their locks. The rest may still be in use, so their leases free them.
type Locker struct {
	engine  *engine.Engine
	config  Config
	shards  [shardCount]shard
	scripts *scripts
	keeper  keeper
	wakes   wakes

	id      string // names its channel and starts its tickets
	tickets atomic.Uint64

	acquiring  *engine.Gate
	background *engine.Gate // what runs in the background
	life       context.Context
	endLife    context.CancelFunc
}

// idLength is CHANNEL_LENGTH in queue.lua. It also takes a record past the 64
// bytes up to which Redis would keep the shard as a list, and search it linearly.
const idLength = 26

// New returns a Locker. One is enough for a process.
func New(client *stockade.Client, config Config) (*Locker, error) {
	if client == nil {
		return nil, engine.Invalidf("the client is nil")
	}
	config.Lease = cmp.Or(config.Lease, 30*time.Second)
	config.WaiterTimeout = cmp.Or(config.WaiterTimeout, 3*time.Second)
	if err := cmp.Or(checkLease("Lease", config.Lease), checkLease("WaiterTimeout", config.WaiterTimeout)); err != nil {
		return nil, err
	}
	e := (*engine.Engine)(client)
	l := &Locker{
		engine:     e,
		config:     config,
		scripts:    newScripts(e, config),
		id:         rand.Text()[:idLength],
		acquiring:  engine.NewGate(e.Config().MaxPending),
		background: engine.NewGate(e.Config().MaxPending),
	}
	l.life, l.endLife = context.WithCancel(context.Background())
	for i := range l.shards {
		l.shards[i].number, l.shards[i].key = i, e.Key("lock", strconv.Itoa(i))
	}
	l.keeper.init()
	l.wakes.init(l)
	go l.sweepUntilClosed()
	e.OnClose(l.close)
	e.OnClockJump(l.catchUp)
	return l, nil
}

func (l *Locker) close(ctx context.Context) error {
	l.endLife()
	err := l.acquiring.Close(ctx)
	for _, h := range l.keeper.close(ctx) {
		if h.minHold == 0 { // taking it back would cut that short
			l.start(func() error { return l.takeBack(&h.claim, nil) })
		}
	}
	return errors.Join(err, l.background.Close(ctx))
}

// catchUp has holders and waiters ask Redis now, where their timers would take seconds.
func (l *Locker) catchUp(context.Context) {
	l.keeper.renewAll()
	l.wakes.nudgeAll()
}

// newTicket returns a name that no other call anywhere has.
func (l *Locker) newTicket() string {
	var buffer [48]byte
	return string(strconv.AppendUint(append(buffer[:0], l.id...), l.tickets.Add(1), 36))
}

// start runs a task that closing waits for, and delivers its error. If there
// is no room for it, leases and timeouts stand in.
func (l *Locker) start(task func() error) <-chan error {
	done := make(chan error, 1)
	if err := l.background.Enter(); err != nil {
		done <- err
		return done
	}
	go func() {
		defer l.background.Leave()
		done <- task()
	}()
	return done
}

// cleanUpGrace is how long a caller whose call is over waits for its cleaning up.
const cleanUpGrace = 50 * time.Millisecond

// cleanUp starts a task, and returns its error, or errCleaningUp if that is slow to come.
func (l *Locker) cleanUp(task func() error) error {
	select {
	case err := <-l.start(task):
		return err
	case <-time.After(cleanUpGrace):
		return errCleaningUp
	}
}

// instant is a reading of this process's monotonic clock.
type instant = time.Duration

var processStart = time.Now()

func now() instant { return time.Since(processStart) }
