package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/demo"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/redisurl"
)

type demoCmd struct {
	Stock  int64 `default:"100" placeholder:"N" help:"Units for sale. Default: 100."`
	Buyers int64 `default:"100000" placeholder:"N" help:"Buyers, who each want one. Default: 100000."`
	AtOnce int64 `default:"10000" placeholder:"N" help:"Buyers at a time. Default: 10000."`
	Serve  bool  `help:"Serve the HTTP API and the console instead, with made-up traffic."`

	Server serveFlags `embed:"" group:"With --serve:"`
}

func (*demoCmd) Help() string {
	return `The demo has an embedded Redis and a temporary ledger. With --redis it uses
that server under a random key prefix, and removes its keys afterwards.
It ignores STOCKADE_REDIS and STOCKADE_DB.`
}

// typed reports whether a flag is on the command line, and not merely in the environment.
func typed(command *kong.Context, flag string) bool {
	return slices.ContainsFunc(command.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == flag && !p.Resolved })
}

func (c *demoCmd) refuseIdleFlags(command *kong.Context) error {
	if typed(command, "db") {
		return engine.Invalidf("the demo keeps its orders in a temporary file, so it takes no --db")
	}
	for _, flag := range command.Selected().Flags {
		switch ofServer := flag.Group != nil; {
		case flag.Name == "serve" || !typed(command, flag.Name):
		case ofServer && !c.Serve:
			return engine.Invalidf("--%s needs --serve", flag.Name)
		case !ofServer && c.Serve:
			return engine.Invalidf("--%s does not apply to --serve, which has sales of its own", flag.Name)
		}
	}
	return nil
}

func (c *demoCmd) Run(ctx context.Context, a *app, command *kong.Context) error {
	if err := c.refuseIdleFlags(command); err != nil {
		return err
	}
	if c.Serve {
		return c.serve(ctx, a, typed(command, "redis"))
	}
	crowd := demo.Crowd{Stock: c.Stock, Buyers: c.Buyers, AtOnce: c.AtOnce}
	if err := crowd.Validate(); err != nil {
		return err
	}
	out := io.Writer(os.Stdout)
	if a.JSON {
		out = io.Discard
	}
	stage, about, err := openStage(ctx, a, typed(command, "redis"))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s race for %s, %s at a time.\n%s\n",
		plural(crowd.Buyers, "buyer"), plural(crowd.Stock, "unit"), humanize.Comma(min(crowd.AtOnce, crowd.Buyers)), about)
	result, err := runDemo(ctx, out, stage, crowd)
	if ctx.Err() != nil {
		err = errors.New("the demo was interrupted")
	}
	if err := errors.Join(err, stage.Close()); err != nil {
		return err
	}
	if err := a.print(result, func(io.Writer) {}); err != nil || result.Exact {
		return err
	}
	return exitStatus(exitRefused)
}

// openStage touches a real Redis only if asked to by name: the environment may point at production.
func openStage(ctx context.Context, a *app, useRedis bool) (stage *demo.Stage, about string, err error) {
	var rdb redis.UniversalClient
	if useRedis {
		if a.Redis == "" {
			return nil, "", engine.Invalidf("--redis is empty; leave it out for the embedded Redis")
		}
		if rdb, err = a.connectRedis(ctx); err != nil {
			return nil, "", err
		}
	}
	if stage, err = demo.Open(ctx, rdb, stockade.Config{Prefix: a.Prefix, Replicas: a.Replicas}); err != nil {
		return nil, "", err
	}
	a.onClose(func() {
		if err := stage.Close(); err != nil {
			a.report(err)
		}
	})
	about = "All data is disposable: an embedded Redis, and a temporary SQLite ledger."
	if useRedis {
		about = fmt.Sprintf("All data is disposable: a temporary SQLite ledger, and keys under %q\non %s. No other key is touched.",
			stage.Config.Prefix, redisurl.Describe(a.Redis))
	} else if a.Redis != "" {
		about += "\nSTOCKADE_REDIS is ignored; give --redis to use a real server."
	}
	return stage, about, nil
}
