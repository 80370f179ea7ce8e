// Command stockade runs sales, locks, rate limits and Lua scripts on Redis or Valkey.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"runtime/debug"
	"slices"
	"syscall"
	_ "time/tzdata" // calendar windows must work where the system has no zone files

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9/logging"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/yamlfile"
)

// version is set by the linker in release builds.
var version string

type commands struct {
	app

	Demo      demoCmd      `cmd:"" help:"Run a flash sale on disposable data, and prove that it is exact."`
	Serve     serveCmd     `cmd:"" help:"Serve the HTTP API and the console."`
	Sale      saleCmd      `cmd:"" help:"Manage sales."`
	Ledger    ledgerCmd    `cmd:"" help:"Migrate, prune and back up the ledger, and look after its hooks."`
	Lock      lockCmd      `cmd:"" help:"Run commands under a lock, and inspect locks."`
	Limit     limitCmd     `cmd:"" help:"Use rate limits."`
	Counter   counterCmd   `cmd:"" help:"Use counters."`
	Script    scriptCmd    `cmd:"" help:"Run, check and manage your own Lua scripts."`
	Functions functionsCmd `cmd:"" help:"Install Redis Functions for other languages."`
	Doctor    doctorCmd    `cmd:"" help:"Check that Redis and the ledger are ready for a sale."`
	Ready     readyCmd     `cmd:"" help:"Exit with 0 if a server is ready, as a container's health check."`
	Rehearse  rehearseCmd  `cmd:"" help:"Load a deployed server with a shop's traffic, on a sale of its own."`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() { os.Exit(run()) }

func run() int {
	logging.Disable() // go-redis would repeat errors that are reported anyway
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var cli commands
	parser := kong.Must(&cli,
		kong.Name("stockade"),
		kong.Description("Sales, locks and rate limits that are atomic on Redis or Valkey."),
		kong.Vars{"version": "stockade " + buildVersion()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeDecimal)),
		kong.KindMapper(reflect.Int64, kong.MapperFunc(decodeDecimal)),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(&cli.app),
	)
	args := os.Args[1:]
	if len(args) == 0 || args[0] == "help" {
		args = slices.Concat(args[min(1, len(args)):], []string{"--help"})
	}
	command, err := parser.Parse(args)
	if err != nil {
		cli.JSON = slices.Contains(args, "--json") // the parser may not have come that far
		cli.report(engine.NewError(engine.ErrInvalid, "invalid", fmt.Sprintf("%v (see %s)", err, helpFor(err))))
		return exitUsage
	}
	if err = cli.readURLFiles(); err == nil {
		err = command.Run()
	}
	cli.close()
	if status, reported := errors.AsType[exitStatus](err); reported {
		return int(status)
	}
	if err != nil {
		cli.report(withRemedy(err))
	}
	return exitCode(err)
}

// helpFor names the help of the command that could not be parsed.
func helpFor(err error) string {
	if failure, ok := errors.AsType[*kong.ParseError](err); ok && failure.Context.Selected() != nil {
		return failure.Context.Selected().FullPath() + " --help"
	}
	return "stockade --help"
}

// decodeDecimal reads a whole number. kong's own way would take 010 for 8.
func decodeDecimal(ctx *kong.DecodeContext, target reflect.Value) error {
	text := fmt.Sprint(ctx.Scan.Pop().Value)
	number, err := yamlfile.WholeNumber(text)
	if err != nil {
		return fmt.Errorf("%q %w", text, err)
	}
	target.SetInt(number)
	return nil
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
