package main

import (
	"context"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/script"
)

type scriptCmd struct {
	Run    scriptRunCmd    `cmd:"" help:"Run a script once, and roll it back if it fails."`
	Check  scriptCheckCmd  `cmd:"" help:"Find mistakes in scripts, without a server."`
	Export scriptExportCmd `cmd:"" help:"Print a script with its rollback, for any Redis client."`
	Load   scriptLoadCmd   `cmd:"" help:"Put scripts in the cache of every primary."`
	List   scriptListCmd   `cmd:"" help:"Show the script cache of every primary."`
	Flush  scriptFlushCmd  `cmd:"" help:"Empty the script cache of every primary."`
	Kill   scriptKillCmd   `cmd:"" help:"Stop a script that is keeping a primary busy."`
}

func (a *app) connectScripts(ctx context.Context) (*script.Runner, *stockade.Client, error) {
	client, err := a.connect(ctx, stockade.Config{Timeout: scriptTimeout})
	if err != nil {
		return nil, nil, err
	}
	runner, err := script.New(client, script.Config{})
	return runner, client, err
}

// scriptTimeout lets a reply take 6 s, which is past the point where Redis calls itself busy.
const scriptTimeout = 15 * time.Second
