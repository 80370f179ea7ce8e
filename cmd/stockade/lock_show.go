package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/lock"
)

type lockShowCmd struct {
	Name *string `arg:"" optional:"" help:"The lock. Default: all that are in use."`
}

func (c *lockShowCmd) Run(ctx context.Context, a *app) error {
	locks, err := a.connectLocks(ctx)
	if err != nil {
		return err
	}
	if c.Name != nil {
		shown, err := showLock(ctx, locks, *c.Name)
		if err != nil {
			return err
		}
		return a.print(shown, func(w io.Writer) { printLocks(w, []wire.Lock{shown}, "The lock is free.") })
	}

	names, err := locks.Names(ctx)
	if err != nil {
		return err
	}
	all := make([]wire.Lock, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, name := range names {
		group.Go(func() (err error) {
			all[i], err = showLock(ctx, locks, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	all = slices.DeleteFunc(all, isFreeLock)
	return a.print(all, func(w io.Writer) { printLocks(w, all, "No lock is in use.") })
}

func (a *app) connectLocks(ctx context.Context) (*lock.Locker, error) {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return nil, err
	}
	return lock.New(client, lock.Config{})
}

func showLock(ctx context.Context, locks *lock.Locker, name string) (wire.Lock, error) {
	state, err := locks.Show(ctx, name)
	return wire.Lock{Name: name, LockState: wire.LockStateOf(state)}, err
}

func isFreeLock(l wire.Lock) bool { return len(l.Holders)+len(l.Waiters)+l.More == 0 }

func printLocks(w io.Writer, locks []wire.Lock, whenFree string) {
	if len(locks) == 0 || isFreeLock(locks[0]) {
		fmt.Fprintln(w, whenFree)
		return
	}
	fmt.Fprintln(w, "LOCK\tSTATE\tOWNER\tMODE\tFENCE\tEXPIRES IN")
	for _, l := range locks {
		for _, e := range slices.Concat(l.Holders, l.Waiters) {
			state, mode, fence := "waiting", string(e.Mode), "-"
			if e.Fence > 0 {
				state, fence = "holding", strconv.FormatInt(e.Fence, 10)
			}
			if e.Released {
				state = "released"
			}
			if e.Permits > 0 {
				mode += " of " + strconv.Itoa(e.Permits)
			}
			if e.Weight > 0 {
				mode += ", weight " + strconv.Itoa(e.Weight)
			}
			expiresIn := (time.Duration(e.ExpiresAfterMS) * time.Millisecond).Round(100 * time.Millisecond)
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%v\n", printable(l.Name), state, printable(e.Owner), mode, fence, expiresIn)
		}
		if l.More > 0 {
			fmt.Fprintf(w, "%s\t%d more\t\t\t\t\n", printable(l.Name), l.More)
		}
	}
}

// printable quotes a name or an owner from another program if it holds what a terminal obeys.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}
