package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/limit"
)

type counterCmd struct {
	Add   counterAddCmd   `cmd:"" help:"Add to a counter, and print its value. Exits with 1 if that would pass a bound."`
	Get   counterGetCmd   `cmd:"" help:"Print a counter's value."`
	Reset counterResetCmd `cmd:"" help:"Delete a counter's value, and print what it was."`
}

type counterTarget struct {
	Name string `arg:"" help:"The counter's name, such as votes."`
	Key  string `arg:"" help:"Whose value it is, such as a user."`
}

// apply makes one call on the counter, and prints its result.
func (t *counterTarget) apply(ctx context.Context, a *app, config limit.CounterConfig, call func(*limit.Counter, context.Context, string) (limit.Count, error)) error {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return err
	}
	config.Name = t.Name
	counter, err := limit.NewCounter(client, config)
	if err != nil {
		return err
	}
	count, err := call(counter, ctx, t.Key)
	if errors.Is(err, limit.ErrOutOfBounds) {
		return fmt.Errorf("%w; it stays at %d", err, count.Value)
	} else if err != nil {
		return err
	}
	return a.print(wire.CountOf(count), func(w io.Writer) { fmt.Fprintln(w, count.Value) })
}

type counterAddCmd struct {
	counterTarget

	Delta       int64         `default:"1" help:"What to add. Write a negative one as --delta=-1."`
	Min         *int64        `help:"Refuse a negative add that would end below this."`
	Max         *int64        `help:"Refuse a positive add that would end above this."`
	TTL         time.Duration `placeholder:"DURATION" help:"How long the value lasts from its first add."`
	ID          *string       `help:"Makes the add safe to repeat."`
	RememberIDs time.Duration `name:"remember-ids" default:"24h" help:"How long the id is known."`
}

func (c *counterAddCmd) Run(ctx context.Context, a *app) error {
	config := limit.CounterConfig{Min: c.Min, Max: c.Max, TTL: c.TTL, RememberIDs: c.RememberIDs}
	return c.apply(ctx, a, config, func(counter *limit.Counter, ctx context.Context, key string) (limit.Count, error) {
		if c.ID != nil {
			return counter.AddOnce(ctx, key, *c.ID, c.Delta)
		}
		return counter.Add(ctx, key, c.Delta)
	})
}

type counterGetCmd struct {
	counterTarget
}

func (c *counterGetCmd) Run(ctx context.Context, a *app) error {
	return c.apply(ctx, a, limit.CounterConfig{}, (*limit.Counter).Get)
}

type counterResetCmd struct {
	counterTarget
}

func (c *counterResetCmd) Run(ctx context.Context, a *app) error {
	return c.apply(ctx, a, limit.CounterConfig{}, (*limit.Counter).Reset)
}
