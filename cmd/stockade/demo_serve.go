package main

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/stockade-go/stockade/internal/cli/demo"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/daemon"
)

func (c *demoCmd) serve(ctx context.Context, a *app, useRedis bool) error {
	settings, err := daemon.Load(c.Server.options())
	if err != nil {
		return err
	}
	if settings.Counts().Webhooks > 0 {
		return engine.Invalidf("the demo sends no webhooks, as its orders are made up; give it a file without them")
	}
	stage, about, err := openStage(ctx, a, useRedis)
	if err != nil {
		return err
	}
	if err := stage.Share(); err != nil {
		return err
	}
	server, err := daemon.Listen(settings, stage.Redis, a.complete(stage.Config), stage.Ledger)
	if err != nil {
		return err
	}
	a.onClose(server.Close)
	traffic, err := demo.NewTraffic(ctx, server.Sales())
	if ctx.Err() != nil {
		return nil // Ctrl-C is how the demo ends
	} else if err != nil {
		return err
	}
	err = a.print(map[string]string{"url": server.URL()}, func(w io.Writer) {
		fmt.Fprintf(w, "%s\n\n  Console\t%s/\n  API\t%[2]s/openapi.json\n\nMade-up shoppers are busy on three sales. Ctrl-C stops, and removes the data.\n", about, server.URL())
	})
	if err != nil {
		return err
	}

	var shoppers sync.WaitGroup
	defer shoppers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	shoppers.Go(func() { traffic.Run(ctx) })
	return server.Serve(ctx)
}
