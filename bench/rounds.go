package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
)

// pace is how long and how hard every benchmark runs.
type pace struct {
	rounds     int
	duration   time.Duration
	callers    int   // overrides the benchmarks' own, if above 0
	history    int64 // orders that big-shop places before it measures
	oursOnly   bool
	cpuProfile string // a file, which each of our rounds overwrites
}

// compete runs the contenders in turn, round after round, so that a drift in
// the machine's speed falls on all of them.
func (b benchmark) compete(ctx context.Context, parent redistest.TB, p pace) (result, error) {
	if b.metric.of == nil {
		b.metric = throughput
	}
	b.ours.name = cmp.Or(b.ours.name, "stockade")
	tb := testproc.NewScope(parent)
	defer tb.Close()
	running, err := b.deployment.start(tb)
	if err != nil {
		return result{}, err
	}

	if p.oursOnly {
		b.peers = nil
	}
	contenders := slices.Concat([]contender{b.ours}, b.peers)
	for i, c := range contenders {
		contenders[i].callers = cmp.Or(p.callers, c.callers, b.callers, defaultCallers)
		if c.callers > 0 { // A peer is never pushed past its best concurrency.
			contenders[i].callers = min(contenders[i].callers, c.callers)
		}
	}
	samples := make([][]sample, len(contenders))
	for range min(p.rounds, cmp.Or(b.rounds, p.rounds)) {
		for i, c := range contenders {
			var cpuProfile string
			if isOurs := i == 0; isOurs {
				cpuProfile = p.cpuProfile
			}
			s, err := c.round(ctx, tb, running, p.duration, cpuProfile)
			if err == nil && !(b.metric.of(s) > 0) {
				err = fmt.Errorf("the round gave %v %s", b.metric.of(s), b.metric.unit)
			}
			if err != nil {
				return result{}, fmt.Errorf("%s: %w", c.name, err)
			}
			samples[i] = append(samples[i], s)
		}
	}

	standings := make([]standing, len(contenders))
	for i, c := range contenders {
		standings[i] = newStanding(c, b.metric, samples[i])
	}
	return newResult(b, standings), nil
}

// run reports a benchmark's result, or each of its series.
func (b benchmark) run(ctx context.Context, parent redistest.TB, p pace, report func(result)) error {
	if b.series == nil {
		r, err := b.compete(ctx, parent, p)
		if err == nil {
			report(r)
		}
		return err
	}
	tb := testproc.NewScope(parent)
	defer tb.Close()
	running, err := b.deployment.start(tb)
	if err != nil {
		return err
	}
	return b.series(ctx, &env{TB: tb, servers: running, callers: cmp.Or(p.callers, defaultCallers), duration: p.duration, dsn: running.newDSN()}, p, report)
}

func (c contender) round(ctx context.Context, parent redistest.TB, running *servers, duration time.Duration, cpuProfile string) (sample, error) {
	tb := testproc.NewScope(parent)
	defer tb.Close()
	if err := running.flush(ctx); err != nil {
		return sample{}, err
	}
	e := &env{TB: tb, servers: running, callers: c.callers, duration: duration}
	if running.newDSN != nil {
		e.dsn = running.newDSN()
	}
	t, err := c.setup(ctx, e)
	if err != nil {
		return sample{}, fmt.Errorf("setup: %w", err)
	}
	if t.check == nil || (t.call == nil) == (t.run == nil) {
		return sample{}, errors.New("a trial needs a check, and either a call or a run")
	}

	runtime.GC() // Nobody pays for the garbage of the contender before.
	if cpuProfile != "" {
		file, err := os.Create(cpuProfile)
		if err != nil {
			return sample{}, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return sample{}, err
		}
	}
	var s sample
	var counted int64
	if t.call != nil {
		s, counted, err = e.drive(ctx, t.call)
	} else {
		s, counted, err = e.observe(ctx, t.run)
	}
	if cpuProfile != "" {
		pprof.StopCPUProfile()
	}
	if err != nil {
		return sample{}, err
	}
	if err := t.check(ctx, counted); err != nil {
		return sample{}, fmt.Errorf("check: %w", err)
	}
	return s, nil
}
