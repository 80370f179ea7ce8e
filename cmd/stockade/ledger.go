package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/ledger"
)

type ledgerCmd struct {
	Migrate    ledgerMigrateCmd    `cmd:"" help:"Create or update the tables, and load every sale into Redis in today's format."`
	Schema     ledgerSchemaCmd     `cmd:"" help:"Print the SQL that creates or updates the tables."`
	Prune      ledgerPruneCmd      `cmd:"" help:"Remove old log entries, and the rows of deleted sales."`
	Backup     ledgerBackupCmd     `cmd:"" help:"Copy a SQLite ledger, also while it is in use."`
	SkipEvent  ledgerSkipEventCmd  `cmd:"" help:"Have a hook pass over an event that it can never take."`
	RemoveHook ledgerRemoveHookCmd `cmd:"" help:"Forget a hook that no process has any more."`
}

type ledgerMigrateCmd struct{}

func (*ledgerMigrateCmd) Run(ctx context.Context, a *app) error {
	sales, err := a.allSales(ctx, writing)
	if err != nil {
		return err
	}
	if err := sales.Load(ctx); err != nil {
		return err
	}
	names, err := sales.List(ctx)
	if err != nil {
		return err
	}
	hasLedger := !a.ledgerFileMissing()
	return a.print(struct {
		Ledger bool `json:"ledger"`
		Sales  int  `json:"sales"`
	}{hasLedger, len(names)}, func(w io.Writer) {
		if hasLedger {
			fmt.Fprintln(w, "The ledger's tables are up to date.")
		} else {
			fmt.Fprintln(w, "There is no ledger here, so this covers only redis-only sales. Name one with --db or STOCKADE_DB.")
		}
		fmt.Fprintf(w, "Redis has %s in today's format.\n", plural(len(names), "sale"))
	})
}

type ledgerSchemaCmd struct {
	Database string `arg:"" help:"postgres, mysql or sqlite."`
	From     int    `placeholder:"VERSION" help:"The version that the tables have now. Default: there are none."`
}

func (c *ledgerSchemaCmd) Run(a *app) error {
	script, err := ledgerdsn.Schema(c.Database, c.From)
	if err != nil {
		return err
	}
	if a.JSON {
		return jsonLines(os.Stdout).Encode(map[string]string{"sql": script})
	}
	_, err = fmt.Print(script)
	return err
}

type ledgerPruneCmd struct {
	OlderThan time.Duration `required:"" placeholder:"DURATION" help:"The age from which entries and deleted sales go, such as 2160h for 90 days."`
	DryRun    bool          `help:"Only count what would go."`
	Yes       bool          `short:"y" help:"Do not ask."`
}

func (c *ledgerPruneCmd) Run(ctx context.Context, a *app) error {
	l, err := a.neededLedger(ctx, accessFor(c.DryRun))
	if err != nil {
		return err
	}
	if !c.DryRun && !c.Yes {
		found, err := c.prune(ctx, l, true)
		if err != nil {
			return err
		}
		// Old entries only repeat what the tables have, but a deleted sale's orders are nowhere else.
		if found.Sales > 0 && !confirm(ctx, fmt.Sprintf("Remove %s for good?", describePruned(found))) {
			return fmt.Errorf("%w: nothing was removed; answer y, or pass --yes", stockade.ErrRefused)
		}
	}
	pruned, err := c.prune(ctx, l, c.DryRun)
	if err != nil {
		return err
	}
	return a.print(struct {
		ledger.Pruned
		DryRun bool `json:"dry_run"`
	}{pruned, c.DryRun}, func(w io.Writer) {
		if c.DryRun {
			fmt.Fprintf(w, "Pruning would remove %s. Nothing was changed.\n", describePruned(pruned))
		} else {
			fmt.Fprintf(w, "Removed %s.\n", describePruned(pruned))
		}
	})
}

func (c *ledgerPruneCmd) prune(ctx context.Context, l *ledger.Ledger, dryRun bool) (ledger.Pruned, error) {
	bar := startProgress("Rows", unknownTotal)
	defer bar.end()
	return l.Prune(ctx, ledger.PruneOptions{OlderThan: c.OlderThan, DryRun: dryRun, Progress: func(p ledger.Pruned) { bar.set(p.Entries + p.Orders) }})
}

func describePruned(p ledger.Pruned) string {
	return fmt.Sprintf("%s of the log, and %s with %s", plural(p.Entries, "row"), plural(p.Sales, "deleted sale"), plural(p.Orders, "order"))
}

type ledgerBackupCmd struct {
	File string `arg:"" help:"The copy, which must not exist yet."`
}

func (c *ledgerBackupCmd) Run(ctx context.Context, a *app) error {
	l, err := a.neededLedger(ctx, reading)
	if errors.Is(err, ledger.ErrNeedsMigration) {
		// The usual advice is to migrate, which is what this backup should come before.
		return engine.Invalidf("the ledger's tables are missing or older than this program; to back it up before an upgrade, stop its processes and copy the file")
	} else if err != nil {
		return err
	}
	if err := l.Backup(ctx, c.File); err != nil {
		return err
	}
	return a.print(map[string]string{"file": c.File}, func(w io.Writer) { fmt.Fprintf(w, "Copied the ledger to %s.\n", terminalText(c.File)) })
}

type ledgerSkipEventCmd struct {
	Hook  string `arg:"" help:"The hook's name."`
	Event string `arg:"" help:"The event's id, as sale show and doctor print it."`
}

func (c *ledgerSkipEventCmd) Run(ctx context.Context, a *app) error {
	sales, err := a.allSales(ctx, writing)
	if err != nil {
		return err
	}
	if err := sales.SkipEvent(ctx, c.Hook, c.Event); err != nil {
		return err
	}
	return a.print(map[string]string{"hook": c.Hook, "skipped": c.Event}, func(w io.Writer) {
		fmt.Fprintf(w, "The hook %q will pass over event %s. The feed and other hooks still have it.\n", c.Hook, terminalText(c.Event))
	})
}

type ledgerRemoveHookCmd struct {
	Hook string `arg:"" help:"The hook's name."`
	Yes  bool   `short:"y" help:"Do not ask."`
}

func (c *ledgerRemoveHookCmd) Run(ctx context.Context, a *app) error {
	sales, err := a.allSales(ctx, writing)
	if err != nil {
		return err
	}
	if !c.Yes && !confirm(ctx, fmt.Sprintf("Forget how far the hook %q has got? A process that still has it would stop running it, and get every event again after a restart.", c.Hook)) {
		return fmt.Errorf("%w: nothing was removed; answer y, or pass --yes", stockade.ErrRefused)
	}
	if err := sales.RemoveHook(ctx, c.Hook); err != nil {
		return err
	}
	return a.print(map[string]string{"removed": c.Hook}, func(w io.Writer) { fmt.Fprintf(w, "Removed the hook %q.\n", c.Hook) })
}
