package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/scriptadmin"
)

type scriptFlushCmd struct {
	Yes bool `short:"y" help:"Do not ask."`
}

func (c *scriptFlushCmd) Run(ctx context.Context, a *app) error {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return err
	}
	if !c.Yes && !confirm(ctx, "This removes the cached scripts of every application on every primary.\nClients that do not reload after NOSCRIPT will fail. Go on?") {
		return fmt.Errorf("%w: nothing was flushed; answer y, or pass --yes", stockade.ErrRefused)
	}
	visited, err := scriptadmin.Flush(ctx, client)
	if len(visited) == 0 {
		return err
	}
	return cmp.Or(a.reportStatuses(visited), err)
}
