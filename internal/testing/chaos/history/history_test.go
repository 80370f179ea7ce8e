package history

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func expect(t *testing.T, v Verdict, want ...Kind) {
	t.Helper()
	if got := slices.Sorted(maps.Keys(v.Counts)); !slices.Equal(got, want) {
		t.Errorf("found %v, want %v: %q", got, want, v.Examples)
	}
}

func at(ms int64) time.Time    { return time.UnixMilli(ms) }
func span(from, to int64) Span { return Span{at(from), at(to)} }

func TestEachCheckOfALockCanFail(t *testing.T) {
	t.Parallel()
	first := Hold{Fence: 10, Asked: at(1), Sure: span(2, 5)}
	cases := []struct {
		name    string
		second  Hold
		amnesia Times
		want    []Kind
	}{
		{"in turn", Hold{Fence: 11, Asked: at(3), Sure: span(6, 8)}, nil, nil},
		{"at once", Hold{Fence: 11, Asked: at(3), Sure: span(4, 8)}, Times{span(20, 30)}, []Kind{TwoHolders}},
		{"at once after a loss", Hold{Fence: 11, Asked: at(3), Sure: span(4, 8)}, Times{span(3, 3)}, nil},
		{"the same fence", Hold{Fence: 10, Asked: at(3), Sure: span(6, 8)}, Times{span(3, 3)}, []Kind{FenceOrder}},
		{"a lower fence", Hold{Fence: 9, Asked: at(3), Sure: span(6, 8)}, Times{span(3, 3)}, []Kind{FenceOrder}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var v Verdict
			v.CheckLocks([]Hold{first, c.second}, c.amnesia)
			expect(t, v, c.want...)
		})
	}
}

func TestOnlyRisingFencesKeepAStaleWriteOut(t *testing.T) {
	t.Parallel()
	for fence, want := range map[int64][]Kind{1: {StaleWrite}, 2: nil} {
		var r Resource
		paused, next := Access{Fence: 1}, Access{Fence: fence}
		_, _ = r.Read(paused, &paused.Value), r.Read(next, &next.Value)
		_, _ = r.Write(next, new(bool)), r.Write(paused, new(bool))
		var v Verdict
		v.CheckResource(&r)
		expect(t, v, want...)
	}
}

func TestLimitsAreExcusedOnlyByALossWhileInUse(t *testing.T) {
	t.Parallel()
	for lossAt, want := range map[int64][]Kind{3: nil, 9: {RateExceeded, Twice}} {
		var v Verdict
		usage, amnesia := Usage{}.Add(Usage{2, span(1, 2)}).Add(Usage{2, span(4, 5)}), Times{span(lossAt, lossAt)}
		v.CheckRate(map[string]Usage{"key": usage}, 3, amnesia)
		v.CheckSurprises([]Violation{{Kind: Twice, Unless: &usage.Span}}, amnesia, Times{span(0, 100)})
		expect(t, v, want...)
	}
}

func TestAWriteBehindSaleIsInDoubtOnlyBetweenTheProbesAroundALoss(t *testing.T) {
	t.Parallel()
	probes := []Span{span(1, 2), span(10, 12), span(19, 21), span(24, 27), span(30, 33), span(40, 41)}
	doubt := Times{span(20, 25), span(50, 51)}.Widen(probes, span(0, 99))
	if want := (Times{span(10, 33), span(40, 99)}); !slices.Equal(doubt, want) {
		t.Errorf("got %v, want %v", doubt, want)
	}
	for calledAt, want := range map[int64][]Kind{11: nil, 35: {WrongAnswer}} {
		var v Verdict
		v.CheckSurprises([]Violation{{Kind: WrongAnswer, Unless: new(span(calledAt, calledAt)), WriteBehind: true}}, Times{span(0, 99)}, doubt)
		expect(t, v, want...)
	}
}

func TestAHookMustHaveEachEventOnce(t *testing.T) {
	t.Parallel()
	for stored, want := range map[string][]Kind{"b a": nil, "a": {HookMissed}, "a b b": {HookMissed}, "a b c": {HookMissed}} {
		var v Verdict
		v.CheckHook(strings.Fields(stored), []string{"a", "b"})
		expect(t, v, want...)
	}
}
