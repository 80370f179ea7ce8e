package main

import (
	"context"
	"fmt"
	"io"

	"github.com/stockade-go/stockade/internal/cli/demo"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/server/httpapi"
)

func (c *demoCmd) serve(ctx context.Context, a *app, useRedis bool) error {
	settings, err := c.Server.load()
	if err != nil {
		return err
	}
	if len(settings.webhooks) > 0 {
		return engine.Invalidf("the demo sends no webhooks, as its orders are made up; give it a file without them")
	}
	stage, about, err := openStage(ctx, a, useRedis)
	if err != nil {
		return err
	}
	if err := stage.Share(); err != nil {
		return err
	}

	serving, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	err = settings.run(serving, a, stage.Redis, stage.Config, stage.Ledger, func(server *httpapi.Server, url string) {
		traffic, err := demo.NewTraffic(serving, server.Sales())
		if err == nil {
			err = a.print(map[string]string{"url": url}, func(w io.Writer) {
				fmt.Fprintf(w, "%s\n\n  Console\t%s/\n  API\t%[2]s/openapi.json\n\nMade-up shoppers are busy on three sales. Ctrl-C stops, and removes the data.\n", about, url)
			})
		}
		if err == nil {
			traffic.Run(serving)
		} else if ctx.Err() == nil {
			failure = err
			stop()
		}
	})
	if failure != nil {
		return failure
	}
	return err
}
