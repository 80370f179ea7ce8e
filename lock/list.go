package lock

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stockade-go/stockade/internal/core/engine"
)

// MaxListed is how many of each lock's holders and waiters List gives.
const MaxListed = 20

const (
	// A page ends once it has pageLocks, or after pageSteps calls of names.lua.
	pageLocks = 100
	pageSteps = 100
)

// Page is a part of the locks that are in use.
type Page struct {
	// Locks are sorted by name within the page. There are about a hundred, but
	// there may be none before the last page.
	Locks []Listed
	// Next is the cursor of the next page, and empty after the last.
	Next string
}

// Listed is a lock with its first MaxListed holders and waiters.
type Listed struct {
	Name string
	State
}

// List returns a page of the locks in use whose names start with prefix. The
// cursor is empty at first, and then the last page's Next.
//
// The pages are no snapshot. A lock that is held throughout is on at least one,
// unless Redis restarts or fails over between two.
func (l *Locker) List(ctx context.Context, prefix, cursor string) (Page, error) {
	at, err := parseCursor(cursor)
	if err != nil {
		return Page{}, err
	}
	var names []string
	for step := 0; step < pageSteps && len(names) < pageLocks && !at.isEnd(); step++ {
		found, err := l.scan(ctx, &at)
		if err != nil {
			return Page{}, err
		}
		names = append(names, slices.DeleteFunc(found, func(name string) bool { return !strings.HasPrefix(name, prefix) })...)
	}
	page := Page{Next: at.cursor()}
	if len(names) == 0 {
		return page, nil
	}
	names = inOrder(names)
	listed := make([]Listed, len(names))
	err = each(names, func(i int, name string) error {
		state, err := l.show(ctx, name, MaxListed)
		listed[i] = Listed{name, state}
		return err
	})
	if err != nil {
		return Page{}, err
	}
	page.Locks = slices.DeleteFunc(listed, Listed.IsFree)
	return page, nil
}

// Names returns, sorted, the locks that are in use or that expired a moment ago.
// It reads them in small steps, so it is no snapshot.
func (l *Locker) Names(ctx context.Context) ([]string, error) {
	var names []string
	for at := (position{}); !at.isEnd(); {
		found, err := l.scan(ctx, &at)
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	return slices.Clip(inOrder(names)), nil
}

// position is how far a pass over all shards has come.
type position struct {
	shard uint
	hscan uint64
}

func (p position) isEnd() bool { return p.shard >= shardCount }

func (p position) cursor() string {
	if p.isEnd() {
		return ""
	}
	return fmt.Sprintf("%d-%d", p.shard, p.hscan)
}

func parseCursor(cursor string) (at position, err error) {
	if cursor == "" {
		return at, nil
	}
	if _, err := fmt.Sscanf(cursor, "%d-%d", &at.shard, &at.hscan); err != nil || at.cursor() != cursor {
		return at, engine.Invalidf("the cursor %.40q is not one that a page of locks gave", cursor)
	}
	return at, nil
}

// scan returns the next few names, and moves at past them.
func (l *Locker) scan(ctx context.Context, at *position) ([]string, error) {
	s := &l.shards[at.shard]
	step, err := l.scripts.names.Do(ctx, s.alone(engine.ReadOnly), query{s, []string{strconv.FormatUint(at.hscan, 10)}})
	if err != nil {
		return nil, err
	}
	if at.hscan = step.next; at.hscan == 0 {
		at.shard++
	}
	return step.names, nil
}

// scanStep is a reply of names.lua.
type scanStep struct {
	next  uint64
	names []string
}

func decodeNames(reply []any) (scanStep, error) {
	texts := make([]string, len(reply))
	for i, item := range reply {
		var ok bool
		if texts[i], ok = item.(string); !ok {
			return scanStep{}, engine.BadReply(reply)
		}
	}
	next, err := strconv.ParseUint(texts[0], 10, 64)
	return scanStep{next, texts[1:]}, err
}
