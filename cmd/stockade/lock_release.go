package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/lock"
)

type lockReleaseCmd struct {
	Name string `arg:"" help:"The lock."`

	Owner string `xor:"holder" help:"The holder, as \"lock show\" prints it."`
	Force bool   `xor:"holder" help:"Whoever holds it now. A holder that is alive works on beside the next, until its next renewal."`
}

type releasedJSON struct {
	Name     string   `json:"name"`
	Released []string `json:"released"`
}

func (c *lockReleaseCmd) Run(ctx context.Context, a *app) error {
	if c.Owner == "" && !c.Force {
		return engine.Invalidf(`name the holder with --owner, as "stockade lock show" prints it, or give --force for whoever holds the lock`)
	}
	locks, err := a.connectLocks(ctx)
	if err != nil {
		return err
	}
	owners, err := c.owners(ctx, locks)
	if err != nil {
		return err
	}
	result := releasedJSON{Name: c.Name}
	for _, owner := range owners {
		if err := locks.Break(ctx, c.Name, owner); err == nil {
			result.Released = append(result.Released, owner)
		} else if !errors.Is(err, lock.ErrNotHeld) {
			return err
		}
	}
	if len(result.Released) == 0 {
		return fmt.Errorf("lock %q: %w", c.Name, lock.ErrNotHeld)
	}
	return a.print(result, func(w io.Writer) {
		for _, owner := range result.Released {
			fmt.Fprintf(w, "Released %s from %s.\n", printable(c.Name), printable(owner))
		}
	})
}

// owners are read once, so that the waiters who get the lock next keep it.
func (c *lockReleaseCmd) owners(ctx context.Context, locks *lock.Locker) (owners []string, err error) {
	if !c.Force {
		return []string{c.Owner}, nil
	}
	state, err := locks.Show(ctx, c.Name)
	for _, holder := range state.Holders {
		owners = append(owners, holder.Owner)
	}
	return owners, err
}
