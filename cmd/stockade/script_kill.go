package main

import (
	"context"

	"github.com/stockade-go/stockade/internal/cli/scriptadmin"
)

type scriptKillCmd struct{}

// Run cannot connect as other commands do: a busy server refuses PING, SELECT and CLUSTER SLOTS.
func (*scriptKillCmd) Run(ctx context.Context, a *app) error {
	rdb, err := a.openRedis()
	if err != nil {
		return err
	}
	visited, err := scriptadmin.Kill(ctx, rdb)
	if err != nil {
		return err
	}
	return a.reportStatuses(visited)
}
