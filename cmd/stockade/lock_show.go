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
	"github.com/stockade-go/stockade/internal/wire"
	"github.com/stockade-go/stockade/lock"
)

type lockShowCmd struct {
	Name *string `arg:"" optional:"" help:"The lock. Default: all that are in use."`
}

type lockJSON struct {
	Name string `json:"name"`
	wire.LockState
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
		return a.print(shown, func(w io.Writer) { printLocks(w, []lockJSON{shown}, "The lock is free.") })
	}

	names, err := locks.Names(ctx)
	if err != nil {
		return err
	}
	all := make([]lockJSON, len(names))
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
	all = slices.DeleteFunc(all, lockJSON.isFree)
	return a.print(all, func(w io.Writer) { printLocks(w, all, "No lock is in use.") })
}

func (a *app) connectLocks(ctx context.Context) (*lock.Locker, error) {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return nil, err
	}
	return lock.New(client, lock.Config{})
}

func showLock(ctx context.Context, locks *lock.Locker, name string) (lockJSON, error) {
	state, err := locks.Show(ctx, name)
	return lockJSON{name, wire.LockStateOf(state)}, err
}

func (l lockJSON) isFree() bool { return len(l.Holders)+len(l.Waiters)+l.More == 0 }

func printLocks(w io.Writer, locks []lockJSON, whenFree string) {
	if len(locks) == 0 || locks[0].isFree() {
		fmt.Fprintln(w, whenFree)
		return
	}
	// Names come from other programs, and could hold what a terminal obeys.
	shown := func(text string) string {
		if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			return strconv.QuoteToGraphic(text)
		}
		return text
	}
	fmt.Fprintln(w, "LOCK\tSTATE\tOWNER\tMODE\tFENCE\tEXPIRES IN")
	for _, l := range locks {
		for _, e := range slices.Concat(l.Holders, l.Waiters) {
			state, mode, fence := "waiting", string(e.Mode), "-"
			if e.Fence > 0 {
				state, fence = "holding", strconv.FormatInt(e.Fence, 10)
			}
			if e.Permits > 0 {
				mode += " of " + strconv.Itoa(e.Permits)
			}
			expiresIn := (time.Duration(e.ExpiresAfterMS) * time.Millisecond).Round(100 * time.Millisecond)
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%v\n", shown(l.Name), state, shown(e.Owner), mode, fence, expiresIn)
		}
		if l.More > 0 {
			fmt.Fprintf(w, "%s\t%d more\t\t\t\t\n", shown(l.Name), l.More)
		}
	}
}
