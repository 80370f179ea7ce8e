package main

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const maxWarmUp = 300 * time.Millisecond

// A sample is the figures of one round, or the medians of several.
type sample struct {
	callsPerSecond       float64
	p50Micros, p99Micros float64
	cpuMicros            float64 // Redis CPU a counted call, over all primaries
	busiestCPUMicros     float64 // the share of the busiest primary
	value                float64
}

// drive has every caller repeat call through a warm-up and then e.duration. It
// returns the figures of the calls that ended in that duration, and the number
// of all counted calls.
func (e *env) drive(ctx context.Context, call callFunc) (sample, int64, error) {
	var (
		start     = time.Now()
		recording atomic.Bool // Callers only read the two flags, so they do not contend.
		stopping  atomic.Bool
		callers   sync.WaitGroup
		failed    = make(chan error, e.callers)
		counts    = make([]int64, e.callers)
		latencies = make([][]time.Duration, e.callers)
	)
	for caller := range e.callers {
		callers.Go(func() {
			var count int64
			var recorded []time.Duration
			began := time.Since(start)
			for seq := int64(caller); !stopping.Load(); seq += int64(e.callers) {
				counted, err := call(ctx, caller, seq)
				if err != nil {
					failed <- err
					return
				}
				ended := time.Since(start)
				if counted {
					count++
					if recording.Load() {
						recorded = append(recorded, ended-began)
					}
				}
				began = ended
			}
			counts[caller], latencies[caller] = count, recorded
		})
	}
	pause := func(d time.Duration) error {
		select {
		case err := <-failed:
			return err
		case <-time.After(d):
			return nil
		}
	}

	var elapsed time.Duration
	var cpu []float64
	err := pause(min(e.duration/3, maxWarmUp))
	if err == nil {
		cpu, err = e.cpuDuring(ctx, func() error {
			recording.Store(true)
			began := time.Now()
			err := pause(e.duration)
			stopping.Store(true)
			recording.Store(false)
			elapsed = time.Since(began)
			return err
		})
	}
	stopping.Store(true)
	callers.Wait()
	if err == nil && len(failed) > 0 {
		err = <-failed
	}
	if err != nil {
		return sample{}, 0, err
	}
	all := slices.Concat(latencies...)
	if len(all) == 0 {
		return sample{}, 0, errors.New("no call was counted")
	}
	return summarize(outcome{counted: int64(len(all)), elapsed: elapsed, latencies: all}, cpu), sum(counts), nil
}

// observe times a trial that drives itself.
func (e *env) observe(ctx context.Context, run func(context.Context) (outcome, error)) (sample, int64, error) {
	var o outcome
	cpu, err := e.cpuDuring(ctx, func() (err error) {
		began := time.Now()
		o, err = run(ctx)
		if o.elapsed == 0 {
			o.elapsed = time.Since(began)
		}
		return err
	})
	if err != nil {
		return sample{}, 0, err
	}
	return summarize(o, cpu), o.counted, nil
}

// cpuDuring returns the CPU seconds that each primary spent while work ran.
func (e *env) cpuDuring(ctx context.Context, work func() error) ([]float64, error) {
	before, err := e.cpuSeconds(ctx)
	if err != nil {
		return nil, err
	}
	if err := work(); err != nil {
		return nil, err
	}
	spent, err := e.cpuSeconds(ctx)
	for i := range spent {
		spent[i] -= before[i]
	}
	return spent, err
}

func summarize(o outcome, cpuSeconds []float64) sample {
	s := sample{value: o.value}
	if calls := float64(o.counted); calls > 0 {
		s.callsPerSecond = calls / o.elapsed.Seconds()
		s.cpuMicros = sum(cpuSeconds) * 1e6 / calls
		s.busiestCPUMicros = slices.Max(cpuSeconds) * 1e6 / calls
	}
	if n := len(o.latencies); n > 0 {
		slices.Sort(o.latencies)
		s.p50Micros = o.latencies[n/2].Seconds() * 1e6
		s.p99Micros = o.latencies[n*99/100].Seconds() * 1e6
	}
	return s
}

func sum[N int64 | float64](values []N) (total N) {
	for _, v := range values {
		total += v
	}
	return total
}
