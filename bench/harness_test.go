package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var briefPace = options{pace: pace{rounds: 1, duration: 500 * time.Millisecond, callers: 4}, json: true}

func runOne(t *testing.T, b benchmark) (result, error) {
	t.Helper()
	var out bytes.Buffer
	if err := runBenchmarks(t, []benchmark{b}, briefPace, &out); err != nil {
		return result{}, err
	}
	var r result
	err := json.Unmarshal(out.Bytes(), &r)
	return r, err
}

func fixedTrial(name string, t trial) contender {
	return contender{name: name, setup: func(context.Context, *env) (trial, error) { return t, nil }}
}

func reporting(name string, o outcome) contender {
	return fixedTrial(name, trial{
		run:   func(context.Context) (outcome, error) { return o, nil },
		check: func(context.Context, int64) error { return nil },
	})
}

func TestEveryClientCountsOnlyCountedCallsWithUniqueNumbers(t *testing.T) {
	t.Parallel()
	const addEven = `if ARGV[1] % 2 == 1 then return 0 end redis.call('SADD', KEYS[1], ARGV[1]) return 1`
	peers := scriptPeers("add", addEven, func(_ context.Context, e *env, add scriptFunc) (trial, error) {
		return trial{
			call: func(ctx context.Context, _ int, seq int64) (bool, error) {
				added, err := add(ctx, []string{"set"}, strconv.FormatInt(seq, 10))
				return added == 1, err
			},
			check: func(ctx context.Context, counted int64) error {
				if size := e.defaultClient().SCard(ctx, "set").Val(); size != counted {
					return fmt.Errorf("%d members after %d counted calls", size, counted)
				}
				return nil
			},
		}, nil
	})
	for name, d := range map[string]deployment{
		"standalone": {}, "cluster": {clusterPrimaries: 2}, "link": {roundTrip: time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, err := runOne(t, benchmark{name: name, deployment: d, ours: peers[0], peers: peers[1:]})
			if err != nil {
				t.Fatal(err)
			}
			for _, s := range r.Contenders {
				if s.P50Micros <= float64(d.roundTrip.Microseconds()) || s.P99Micros < s.P50Micros || s.BusiestCPUMicros > s.CPUMicros {
					t.Errorf("impossible figures: %+v", s)
				}
			}
		})
	}
}

func TestRatioIsToTheBestPeerAndAboveOneWhenWeWin(t *testing.T) {
	t.Parallel()
	taking := func(name string, seconds int) contender {
		d := time.Duration(seconds) * time.Second
		return reporting(name, outcome{counted: 8, elapsed: d, latencies: []time.Duration{d}, value: d.Seconds()})
	}
	for _, m := range []metric{throughput, p99Latency, measured("s")} {
		r, err := runOne(t, benchmark{
			name: "ratio", metric: m, ours: taking("", 1),
			peers: []contender{taking("slow", 4), taking("best", 2), taking("slowest", 8)},
		})
		if err != nil || *r.Ratio != 2 || *r.PeerName != "best" {
			t.Errorf("%s: %+v, %v", m.unit, r, err)
		}
	}
}

func TestFaultyTrialsFailTheRun(t *testing.T) {
	t.Parallel()
	answering := func(counted bool, err error) callFunc {
		return func(context.Context, int, int64) (bool, error) {
			time.Sleep(time.Millisecond)
			return counted, err
		}
	}
	checking := func(err error) func(context.Context, int64) error {
		return func(context.Context, int64) error { return err }
	}
	for want, faulty := range map[string]trial{
		"oversold":            {call: answering(true, nil), check: checking(errors.New("oversold"))},
		"broken":              {call: answering(true, errors.New("broken")), check: checking(nil)},
		"no call was counted": {call: answering(false, nil), check: checking(nil)},
		"needs a check":       {call: answering(true, nil)},
	} {
		_, err := runOne(t, benchmark{name: "faulty", ours: fixedTrial("", faulty)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestChooseByNameListAndGlob(t *testing.T) {
	t.Parallel()
	from := []benchmark{{name: "a"}, {name: "a-long", extended: true}, {name: "b"}}
	for only, want := range map[string][]string{
		"": {"a", "b"}, "a": {"a"}, "a*": {"a", "a-long"}, "a-long,b": {"a-long", "b"}, "a,c": nil,
	} {
		chosen, err := choose(from, only, false)
		var got []string
		for _, b := range chosen {
			got = append(got, b.name)
		}
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("-only %q chose %q, %v; want %q", only, got, err, want)
		}
	}
}

func TestRegisteredNamesAreUnique(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, b := range benchmarks {
		if seen[b.name] {
			t.Errorf("%s is registered twice", b.name)
		}
		seen[b.name] = true
	}
}
