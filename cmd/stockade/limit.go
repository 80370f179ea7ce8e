package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/limit"
)

type limitCmd struct {
	Take   limitTakeCmd   `cmd:"" help:"Take from a key's allowance. Exits with 1 if refused."`
	Peek   limitPeekCmd   `cmd:"" help:"Show a key's allowance without taking. Exits with 1 if a take would be refused."`
	Charge limitChargeCmd `cmd:"" help:"Count units that were already used, even past the limit."`
	Reset  limitResetCmd  `cmd:"" help:"Forget what a key has taken, and lift its ban."`
}

type limitTarget struct {
	Key   string   `arg:"" help:"Whom the rules count for, such as a user."`
	Rules []string `name:"rule" short:"r" required:"" sep:"none" placeholder:"NAME=LIMIT/WINDOW" help:"A rule, such as api=10/1m or sms=5/day,zone=Asia/Shanghai. Options follow commas: algorithm, ban, burst, zone, key. Repeat it for all or nothing."`
}

func (t *limitTarget) open(ctx context.Context, a *app, parse func(string) (limit.Rule, error)) (*limit.Limiter, error) {
	var config limit.Config
	for _, text := range t.Rules {
		rule, err := parse(text)
		if err != nil {
			return nil, engine.Invalidf("--rule %q: %w", text, err)
		}
		config.Rules = append(config.Rules, rule)
	}
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return nil, err
	}
	return limit.New(client, config)
}

type limitTakeCmd struct {
	limitTarget

	Cost int64         `default:"1" help:"The units to take."`
	Wait time.Duration `placeholder:"DURATION" help:"Wait up to this long for room."`
	ID   *string       `help:"Makes the take safe to repeat."`
}

func (c *limitTakeCmd) Run(ctx context.Context, a *app) error {
	if c.Wait < 0 {
		return engine.Invalidf("--wait is negative")
	}
	limiter, err := c.open(ctx, a, parseRule)
	if err != nil {
		return err
	}
	decision, err := wire.TakeWithin(ctx, c.Wait, limiter, c.Key, c.Cost, idOption(c.ID))
	if err != nil {
		return err
	}
	return printDecision(a, decision, "allowed")
}

func idOption(id *string) []limit.Option {
	if id == nil {
		return nil
	}
	return []limit.Option{limit.ID(*id)}
}

type limitChargeCmd struct {
	limitTarget

	Cost int64   `required:"" help:"The units that were used."`
	ID   *string `help:"Makes the charge safe to repeat."`
}

func (c *limitChargeCmd) Run(ctx context.Context, a *app) error {
	limiter, err := c.open(ctx, a, parseRule)
	if err != nil {
		return err
	}
	decision, err := limiter.Charge(ctx, c.Key, c.Cost, idOption(c.ID)...)
	if err != nil {
		return err
	}
	return printDecision(a, decision, "charged")
}

type limitPeekCmd struct {
	limitTarget

	Cost int64 `default:"1" help:"The units to ask about."`
}

func (c *limitPeekCmd) Run(ctx context.Context, a *app) error {
	limiter, err := c.open(ctx, a, parseRule)
	if err != nil {
		return err
	}
	decision, err := limiter.Peek(ctx, c.Key, c.Cost)
	if err != nil {
		return err
	}
	return printDecision(a, decision, "allowed")
}

type limitResetCmd struct {
	limitTarget
}

func (c *limitResetCmd) Run(ctx context.Context, a *app) error {
	limiter, err := c.open(ctx, a, parseRuleToReset)
	if err != nil {
		return err
	}
	if err := limiter.Reset(ctx, c.Key); err != nil {
		return err
	}
	return a.print(map[string]bool{"reset": true}, func(w io.Writer) { fmt.Fprintln(w, "reset") })
}

func printDecision(a *app, d limit.Decision, success string) error {
	ceil := func(wait time.Duration) time.Duration {
		return time.Duration(wire.Milliseconds(wait)) * time.Millisecond
	}
	err := a.print(wire.DecisionOf(d), func(w io.Writer) {
		switch {
		case d.Replayed:
			fmt.Fprintln(w, success, "before under this id")
		case d.Allowed:
			fmt.Fprintln(w, success)
		case d.Never:
			fmt.Fprintf(w, "refused by %s: the cost can never fit\n", d.RefusedBy)
		case d.Banned:
			fmt.Fprintf(w, "banned by %s: retry in %v\n", d.RefusedBy, ceil(d.RetryAfter))
		default:
			fmt.Fprintf(w, "refused by %s: retry in %v\n", d.RefusedBy, ceil(d.RetryAfter))
		}
		fmt.Fprintln(w, "RULE\tREMAINING\tRESETS IN")
		for _, rule := range d.Rules {
			fmt.Fprintf(w, "%s\t%d\t%v\n", rule.Name, rule.Remaining, ceil(rule.ResetAfter))
		}
	})
	if err == nil && !d.Allowed {
		return exitStatus(exitRefused)
	}
	return err
}
