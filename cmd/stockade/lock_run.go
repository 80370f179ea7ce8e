package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/stockade-go/stockade/internal/cli/lockrun"
	"github.com/stockade-go/stockade/lock"
)

type lockRunCmd struct {
	Name    string   `arg:"" help:"The lock."`
	Command []string `arg:"" help:"The command and its arguments, after --. It gets the fence in STOCKADE_FENCE."`

	Wait    *time.Duration `placeholder:"DURATION" help:"Exit with 1 if the lock is still busy after this long; 0 only tries. Default: no limit."`
	Lease   time.Duration  `default:"30s" help:"How long the lock outlives this process if it dies."`
	MinHold time.Duration  `placeholder:"DURATION" help:"Keep the lock for at least this long, even after the command has ended. With --wait 0, a cron job runs once across machines."`
	Read    bool           `help:"Share the lock with other readers."`
	Permits int            `default:"1" help:"Make the lock a semaphore with this many permits."`
	Weight  int            `default:"1" help:"Take this many of the permits."`
	Also    []string       `placeholder:"NAME" sep:"none" help:"Take this lock too. May be repeated."`
}

func (c *lockRunCmd) Run(ctx context.Context, a *app) error {
	runner, err := lockrun.New(c.Command, c.Lease, a.logger(slog.LevelWarn))
	if err != nil {
		return err
	}
	locks, err := a.connectLocks(ctx)
	if err != nil {
		return err
	}
	result, err := runner.Run(ctx, locks, c.Name, c.options()...)
	if result.ReleaseError != nil {
		a.report(result.ReleaseError)
	}
	if errors.Is(result.ReleaseError, lock.ErrLost) {
		return exitStatus(exitUnreachable) // not 1, which would say that the command never ran
	}
	if err != nil {
		return err
	}
	return exitStatus(result.Status)
}

func (c *lockRunCmd) options() []lock.Option {
	options := []lock.Option{lock.MinHold(c.MinHold), lock.Permits(c.Permits), lock.Weight(c.Weight), lock.Also(c.Also...)}
	if c.Read {
		options = append(options, lock.Read())
	}
	if c.Wait != nil {
		options = append(options, lock.Wait(*c.Wait))
	}
	return options
}
