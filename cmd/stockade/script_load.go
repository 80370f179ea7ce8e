package main

import (
	"context"
	"fmt"
	"io"

	"github.com/stockade-go/stockade/internal/cli/luafile"
	"github.com/stockade-go/stockade/internal/cli/scriptadmin"
)

type scriptLoadCmd struct {
	Files []string `arg:"" name:"file" help:"Lua files, or folders of them."`
}

func (c *scriptLoadCmd) Run(ctx context.Context, a *app) error {
	files, err := luafile.ReadAll(c.Files)
	if err != nil {
		return err
	}
	runner, client, err := a.connectScripts(ctx)
	if err != nil {
		return err
	}
	report, err := scriptadmin.Load(ctx, client, runner, files)
	if err != nil {
		return err
	}
	return a.print(report, func(w io.Writer) {
		fmt.Fprintln(w, "FILE\tSHA\tGUARDED SHA")
		for _, s := range report.Scripts {
			fmt.Fprintf(w, "%s\t%s\t%s\n", s.File, s.SHA, s.GuardedSHA)
		}
	})
}
