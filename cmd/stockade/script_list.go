package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/scriptadmin"
)

type scriptListCmd struct{}

func (*scriptListCmd) Run(ctx context.Context, a *app) error {
	client, err := a.connect(ctx, stockade.Config{})
	if err != nil {
		return err
	}
	report, err := scriptadmin.List(ctx, client)
	if err != nil {
		return err
	}
	return a.print(report, func(w io.Writer) {
		fmt.Fprintln(w, "PRIMARY\tCACHED SCRIPTS\tBYTES")
		for _, p := range report.Primaries {
			fmt.Fprintf(w, "%s\t%d\t%d\n", p.Primary, p.Scripts, p.Bytes)
		}
		if len(report.Scripts) == 0 {
			fmt.Fprintln(w, "\nRedis does not name its scripts; those from stockade script load are listed here.")
			return
		}
		fmt.Fprintln(w, "\nFILE\tSHA\tGUARDED SHA\tSTATE")
		for _, s := range report.Scripts {
			state := "loaded"
			if len(s.MissingOn) > 0 {
				state = "missing on " + strings.Join(s.MissingOn, ", ")
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", terminalText(s.File), terminalText(s.SHA), terminalText(s.GuardedSHA), state)
		}
	})
}
