package lock

import (
	"context"
	"strconv"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/lua"
)

// MaxShown is how many of a lock's holders and waiters Show lists.
const MaxShown = 500

// Mode is how a lock is held or wanted.
type Mode string

// The modes.
const (
	ModeWrite     Mode = "write"
	ModeRead      Mode = "read"
	ModeSemaphore Mode = "semaphore"
)

// State is a lock at one moment. A free lock has no holders.
type State struct {
	Holders []Entry
	// Waiters are in the order in which they will be served.
	Waiters []Entry
	// More counts those that are not listed.
	More int
}

// IsFree reports whether nobody holds the lock or waits for it.
func (s State) IsFree() bool { return len(s.Holders)+len(s.Waiters)+s.More == 0 }

// Entry is a holder or a waiter.
type Entry struct {
	Owner string
	Mode  Mode
	// Permits is the size of a semaphore as this owner gave it, and otherwise zero.
	Permits int
	// Weight is how many of them it takes if that is more than one, and otherwise zero.
	Weight int
	// Fence is zero for a waiter.
	Fence int64
	// ExpiresAfter is how long it stays if nothing more is heard from it.
	ExpiresAfter time.Duration
	// Released means that it has finished, and stays only for its MinHold.
	Released bool
}

// Show returns who holds a lock and who waits for it.
func (l *Locker) Show(ctx context.Context, name string) (State, error) {
	if err := checkNames([]string{name}); err != nil {
		return State{}, err
	}
	return l.show(ctx, name, MaxShown)
}

func (l *Locker) show(ctx context.Context, name string, entries int) (State, error) {
	s := l.shardOf(name)
	state, err := l.scripts.show.Do(ctx, s.alone(engine.ReadOnly), query{s, []string{name, strconv.Itoa(entries)}})
	return state, named(name, err)
}

// query is the request of a script that only reads.
type query struct {
	shard *shard
	args  []string
}

func newQuery[Res any](e *engine.Engine, name string, script *lua.Script, decode func(reply []any) (Res, error)) *engine.Batcher[query, Res] {
	return engine.NewBatcher(e, engine.Op[query, Res]{
		Name: name, Capacity: batchCapacity,
		Encode: func(cmd *engine.Command, queries []query) {
			cmd.Script = script
			cmd.Key(queries[0].shard.key)
			cmd.Arg(queries[0].args...)
		},
		Decode: func(reply any, _ []query, results []Res) (err error) {
			values, _ := reply.([]any)
			if len(values) == 0 {
				return errUnknownFormat
			}
			results[0], err = decode(values)
			return err
		},
	})
}

func decodeState(reply []any) (State, error) {
	more, _ := reply[0].(int64)
	state := State{More: int(more)}
	for _, item := range reply[1:] {
		entry, ok := decodeEntry(item)
		if !ok {
			return State{}, engine.BadReply(reply)
		}
		if entry.Fence > 0 {
			state.Holders = append(state.Holders, entry)
		} else {
			state.Waiters = append(state.Waiters, entry)
		}
	}
	return state, nil
}

func decodeEntry(reply any) (Entry, bool) {
	values, _ := reply.([]any)
	var permits, weight, fence, leftMS, leaseMS int64
	numbers := []*int64{&permits, &weight, &fence, &leftMS, &leaseMS}
	if len(values) != 1+len(numbers) {
		return Entry{}, false
	}
	owner, ok := values[0].(string)
	for i := 0; ok && i < len(numbers); i++ {
		*numbers[i], ok = values[1+i].(int64)
	}
	entry := Entry{Owner: owner, Fence: fence, ExpiresAfter: time.Duration(leftMS) * time.Millisecond, Released: leaseMS == 0}
	switch permits {
	case readPermits:
		entry.Mode = ModeRead
	case writePermits:
		entry.Mode = ModeWrite
	default:
		entry.Mode, entry.Permits = ModeSemaphore, int(permits)
	}
	if weight > 1 {
		entry.Weight = int(weight)
	}
	return entry, ok
}
