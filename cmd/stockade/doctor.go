package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/doctor"
	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

type doctorCmd struct{}

func (c *doctorCmd) Run(ctx context.Context, a *app) error {
	rdb, err := a.connectRedis(ctx)
	// A server that is busy, or may not be pinged, still has something to show.
	if _, answered := errors.AsType[redis.Error](err); answered && !redis.IsAuthError(err) {
		rdb, err = a.openRedis()
	}
	if err != nil {
		return err
	}
	client, err := a.newClient(rdb, stockade.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}

	var ofLedger []doctor.Finding
	l, err := a.existingLedger(ctx, reading)
	ledgerErr := err
	switch {
	case errors.Is(err, ledger.ErrNeedsMigration):
		ofLedger = append(ofLedger, doctor.Finding{
			Level: doctor.Warning, Check: "ledger", Summary: "not checked: " + err.Error(),
			Risk: "It may be the wrong database.", Fix: "If it is the right one, run stockade ledger migrate.",
		})
	case errors.Is(err, stockade.ErrInvalid):
		return err
	case err != nil:
		ofLedger = append(ofLedger, doctor.LedgerDown(err.Error()))
	case l == nil:
		ofLedger = append(ofLedger, doctor.Finding{
			Level: doctor.Note, Check: "ledger", Summary: "not checked: there is no " + defaultDB + " here",
			Fix: "Give --db to check the ledger and its sales.",
		})
	}
	sales, err := newSales(client, l, sale.Config{Passive: true})
	if err != nil {
		return err
	}
	report := doctor.Check(ctx, client, l, sales).With(ofLedger...)
	if errors.Is(ledgerErr, stockade.ErrUnavailable) && !errors.Is(ledgerErr, ledger.ErrNeedsMigration) && report.Status.Cause != health.RedisDown {
		report.Status = *health.JudgeStores(sale.Stores{Ledger: &sale.StoreHealth{Err: ledgerErr}}).Ledger
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := a.print(report, func(w io.Writer) { printReport(w, report) }); err != nil || report.Ready {
		return err
	}
	return exitStatus(exitRefused)
}

func printReport(w io.Writer, report doctor.Report) {
	counts := map[doctor.Level]int{}
	heading := ""
	for _, f := range report.Findings {
		counts[f.Level]++
		section, summary := strings.TrimSpace("Redis at "+f.Subject), f.Summary
		if f.Check == "ledger" || f.Check == "sale" || f.Check == "hook" {
			section = "Ledger and sales"
			if f.Subject != "" {
				summary = f.Subject + ": " + summary
			}
		}
		if section != heading {
			if heading != "" {
				fmt.Fprintln(w)
			}
			heading = section
			fmt.Fprintln(w, terminalText(strings.TrimSuffix(heading, " at")))
		}
		level := string(f.Level)
		if f.Level == doctor.Warning || f.Level == doctor.Danger {
			level = strings.ToUpper(level)
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\n", level, f.Check, terminalText(summary))
		if f.Risk != "" {
			fmt.Fprintf(w, "\t\t  Risk: %s\n", terminalText(f.Risk))
		}
		if f.Fix != "" {
			fmt.Fprintf(w, "\t\t  Fix:  %s\n", terminalText(f.Fix))
		}
	}
	verdict := "Ready for a sale"
	if !report.Ready {
		verdict = "Not ready for a sale"
	}
	fmt.Fprintf(w, "\nHealth: %s\n", terminalText(report.Status.String()))
	fmt.Fprintf(w, "%s: %s, %s.\n", verdict, plural(counts[doctor.Danger], "danger"), plural(counts[doctor.Warning], "warning"))
}
