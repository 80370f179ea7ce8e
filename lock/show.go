package lock

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/lua"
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
	// More counts those past MaxShown.
	More int
}

// Entry is a holder or a waiter.
type Entry struct {
	Owner string
	Mode  Mode
	// Permits is the size of a semaphore, and otherwise zero.
	Permits int
	// Fence is zero for a waiter.
	Fence int64
	// ExpiresAfter is how long it stays if nothing more is heard from it.
	ExpiresAfter time.Duration
}

// Show returns who holds a lock and who waits for it.
func (l *Locker) Show(ctx context.Context, name string) (State, error) {
	if err := checkNames([]string{name}); err != nil {
		return State{}, err
	}
	s := l.shardOf(name)
	state, err := l.scripts.show.Do(ctx, s.alone(engine.ReadOnly), query{s, []string{name, strconv.Itoa(MaxShown)}})
	return state, named(name, err)
}

// Names returns, sorted, the locks that are in use or that expired a moment ago.
// It reads them in small steps, so it is no snapshot.
func (l *Locker) Names(ctx context.Context) ([]string, error) {
	var names []string
	for i := range l.shards {
		s := &l.shards[i]
		for cursor := "0"; ; {
			page, err := l.scripts.names.Do(ctx, s.alone(engine.ReadOnly), query{s, []string{cursor}})
			if err != nil {
				return nil, err
			}
			names = append(names, page.names...)
			if cursor = page.cursor; cursor == "0" {
				break
			}
		}
	}
	return slices.Clip(inOrder(names)), nil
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
		line, _ := item.(string)
		values, ok := fourValues(line, "\t")
		if !ok {
			return State{}, engine.BadReply(reply)
		}
		entry := Entry{Owner: values[0], Fence: number(values[2]), ExpiresAfter: time.Duration(number(values[3])) * time.Millisecond}
		switch permits := int(number(values[1])); permits {
		case readPermits:
			entry.Mode = ModeRead
		case writePermits:
			entry.Mode = ModeWrite
		default:
			entry.Mode, entry.Permits = ModeSemaphore, permits
		}
		if entry.Fence > 0 {
			state.Holders = append(state.Holders, entry)
		} else {
			state.Waiters = append(state.Waiters, entry)
		}
	}
	return state, nil
}

type namesPage struct {
	cursor string
	names  []string
}

func decodeNames(reply []any) (namesPage, error) {
	texts := make([]string, len(reply))
	for i, item := range reply {
		var ok bool
		if texts[i], ok = item.(string); !ok {
			return namesPage{}, engine.BadReply(reply)
		}
	}
	return namesPage{cursor: texts[0], names: texts[1:]}, nil
}
