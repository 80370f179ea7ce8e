package simulation

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	schedules = flag.Uint64("schedules", 4000, "how many schedules to run, over all scenarios")
	first     = flag.Uint64("first", 1, "the first seed")
	traced    = flag.Uint64("trace", 0, "run only this seed, and print its events")
)

var (
	// Nobody waits out its patience, so a Leave costs the others nothing.
	leaves  = scenario{name: "leaves", faults: []fault{(*world).closeOne}, slowest: patience, leavesNothing: true}
	crashes = scenario{name: "crashes", faults: []fault{(*world).crash}, slowest: time.Second}
	// A process that cannot reach SQL does not keep the others from it.
	stalls   = scenario{name: "stalls", faults: []fault{(*world).stall, (*world).cutOff}, slowest: time.Second}
	messages = scenario{name: "messages", faults: processFaults, lossy: true}
	forks    = scenario{name: "forks", faults: slices.Concat(processFaults, redisFaults, redisFaults), lossy: true}
	rivals   = scenario{name: "rivals", faults: []fault{(*world).failOver, (*world).splitBrain, (*world).orderInDoubt}, lossy: true}
	deletes  = scenario{name: "deletes", faults: slices.Concat(processFaults, redisFaults, slices.Repeat([]fault{(*world).deleteSale}, 3)), lossy: true}
	restores = scenario{name: "restores", faults: slices.Concat(processFaults, sqlFaults), lossy: true}
	all      = scenario{name: "all", faults: slices.Concat(processFaults, redisFaults, sqlFaults, []fault{(*world).deleteSale}), lossy: true}

	scenarios = []scenario{leaves, crashes, stalls, messages, forks, rivals, deletes, restores, all}
)

func TestSchedules(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			if *traced != 0 {
				if w := simulate(s, *traced, os.Stdout); w.violation != nil {
					t.Fatal(*w.violation)
				}
				return
			}
			var total coverage
			failures := map[promise]int{}
			count := (*schedules-1)/uint64(len(scenarios)) + 1
			for seed := *first; seed < *first+count; seed++ {
				w := simulate(s, seed, nil)
				total = coverage{total.answers + w.seen.answers, total.refusals + w.seen.refusals, total.loads + w.seen.loads, total.halts + w.seen.halts}
				if v := w.violation; v != nil {
					if failures[v.broken]++; failures[v.broken] <= 3 {
						t.Errorf("seed %d breaks %q %s", seed, v.broken, v.detail)
					}
				}
			}
			t.Logf("%d schedules: %+v; failures: %v", count, total, failures)
			if total.refusals == 0 || total.answers < 10*int(count) {
				t.Error("too little happened to show anything")
			}
		})
	}
}

func TestASeedDecidesEverything(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		var once, again strings.Builder
		simulate(all, seed, &once)
		simulate(all, seed, &again)
		if once.Len() == 0 || once.String() != again.String() {
			t.Fatalf("seed %d gave two traces", seed)
		}
	}
}

// plant is a fault in what surrounds the replica, which takes away something that the protocol relies on.
type plant string

const (
	answerBeforeCommit    plant = "a write is answered before its commit"
	readsTrustAnOldCursor plant = "a read trusts an old cursor"
	retryHasNoBarrier     plant = "a retry has no barrier"
	failoverGoesUnnoticed plant = "a new primary writes no barrier"
	commitIgnoresIDs      plant = "a commit compares only sequence numbers"
	cursorFromLaggingCopy plant = "the cursor is read from a lagging copy"
	markIsHidden          plant = "the log does not show its mark"
	peekTakesTheLead      plant = "a peek takes the lead"
	leaderLeavesSilently  plant = "a leader leaves without a notice"
)

func TestPlantedFaultsAreCaught(t *testing.T) {
	t.Parallel()
	const maxSeeds = 8000
	for _, test := range []struct {
		planted plant
		in      scenario
		breaks  promise
	}{
		{answerBeforeCommit, rivals, neverLost},
		{readsTrustAnOldCursor, rivals, neverStale},
		{retryHasNoBarrier, rivals, refusedStaysOut},
		{failoverGoesUnnoticed, rivals, refusedStaysOut},
		{commitIgnoresIDs, rivals, neverOversold},
		{commitIgnoresIDs, rivals, nothingTwice},
		{cursorFromLaggingCopy, messages, haltsNeedARestore},
		{markIsHidden, restores, markedIsKept},
		{peekTakesTheLead, messages, inspectChangesNothing},
		{leaderLeavesSilently, leaves, answersInTime},
	} {
		t.Run(string(test.planted), func(t *testing.T) {
			t.Parallel()
			faulty := test.in
			faulty.planted, faulty.watch = test.planted, test.breaks
			for seed := uint64(1); seed <= maxSeeds; seed++ {
				caught := simulate(faulty, seed, nil).violation
				if caught != nil && caught.broken == test.breaks && simulate(test.in, seed, nil).violation == nil {
					t.Logf("seed %d breaks %q", seed, test.breaks)
					return
				}
			}
			t.Errorf("no schedule breaks %q", test.breaks)
		})
	}
}
