package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/core/engine"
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
	visited, err := visitPrimaries(ctx, client, func(ctx context.Context, primary *redis.Client) (string, error) {
		if err := primary.ScriptFlush(ctx).Err(); err != nil {
			return "", err
		}
		return "flushed", nil
	})
	if err != nil {
		return err
	}
	if err := a.reportStatuses(visited); err != nil {
		return err
	}
	rdb, key := catalogue(client)
	if err := rdb.Del(ctx, key).Err(); err != nil {
		return engine.Unavailable(fmt.Errorf("the caches are empty, but the notes for script list remain: %w", err))
	}
	return nil
}
