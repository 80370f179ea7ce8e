package simulation

import (
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

const (
	patience      = 100 * ms // and up to twice that
	ticketTimeout = 3 * time.Second
	callTimeout   = 4 * time.Second
	leaseTime     = time.Second
	freezeTime    = time.Second
	maxDelay      = 2 * time.Second // of a message

	// boot leaves the zero time far in the past, as it is for Redis.
	boot = time.Hour
	// settleTime outlasts whatever a fault has set going: late messages, calls, leases and operators' commands.
	settleTime = 20 * time.Second
)

// scenario is a family of schedules.
type scenario struct {
	name   string
	faults []fault
	lossy  bool
	// slowest, unless zero, is the longest that a call may take even while the faults happen.
	slowest time.Duration
	// planted and watch are for showing that a fault is caught.
	planted plant
	watch   promise
	// leavesNothing means that every entry reaches the ledger with no further call.
	leavesNothing bool
}

// world is one schedule: a sale of one shard, the processes that use it, and what they have been told.
type world struct {
	scheduler
	scenario
	lossRate    float64
	restockRate float64
	pageSize    int64

	processes, closing []*process
	lastProcess        int
	primary            *server
	servers            []*server
	snapshots          []shard
	sql                database
	backups            []database

	lastRequest int
	sent        []request // any of which somebody may send again

	lastSudden              int // the last server that took over without an election
	restores                int
	lastRestore, lastFork   time.Duration
	wasGone, wroteSinceCalm bool
	acknowledged            int64
	everCommitted           map[journal.Position]*row
	authors                 map[journal.Position]attempt
	refusals                map[int]attempt
	seen                    coverage
}

// coverage counts what a schedule got to, to show that the checks had something to check.
type coverage struct{ answers, refusals, loads, halts int }

// simulate runs the schedule of a seed: calls among faults, then calls without, then nothing.
func simulate(s scenario, seed uint64, trace io.Writer) *world {
	w := &world{
		scheduler: scheduler{Rand: rand.New(rand.NewPCG(seed, 0)), now: boot, trace: trace, watched: s.watch},
		scenario:  s, primary: &server{id: 1},
		sql:           database{Cursor: journal.Cursor{Exists: true}},
		everCommitted: map[journal.Position]*row{}, authors: map[journal.Position]attempt{}, refusals: map[int]attempt{},
	}
	w.servers, w.snapshots, w.backups = []*server{w.primary}, []shard{{}}, []database{w.sql}
	w.pageSize = pick[int64](&w.scheduler, 2, 1000, 1000)
	for range 1 + w.IntN(4) {
		w.processes = append(w.processes, w.startProcess())
	}
	w.processes[0].start(&call{}, func(error) { w.storm() })
	if w.run(); w.violation == nil {
		w.checkRest()
	}
	return w
}

// storm plans bursts of calls, with faults among and before them.
func (w *world) storm() {
	if w.lossy {
		w.lossRate = pick(&w.scheduler, 0, 0.02, 0.1, 0.3)
	}
	w.restockRate = pick(&w.scheduler, 0.1, 0.25, 0.5)
	var at time.Duration
	for range 2 + w.IntN(4) {
		length := 5*ms + w.anyScale(time.Second)
		w.burst(at, length)
		for range min(w.IntN(3), len(w.faults)) {
			strike := pick(&w.scheduler, w.faults...)
			w.after(at+w.upTo(length), func() { strike(w) })
		}
		// Most elections end during the next burst.
		at += pick(&w.scheduler, length, electionTime, electionTime+length, 2*electionTime+length)
	}
	w.after(at+2*electionTime, w.calm)
}

func (w *world) burst(delay, length time.Duration) {
	for range 1 + w.IntN(10) {
		w.after(delay+w.upTo(length), w.callAtRandom)
	}
}

func (w *world) newRequest(units int) request {
	w.lastRequest++
	return request{id: w.lastRequest, units: units}
}

func (w *world) callAtRandom() {
	c := &call{request: w.newRequest(pick(&w.scheduler, -1, -1, -1, 0))}
	if w.chance(w.restockRate) {
		c.units = 1
	}
	if len(w.sent) > 0 && w.chance(0.3) {
		c.request = w.sent[len(w.sent)-1-w.IntN(min(len(w.sent), 6))]
	} else if c.writesBehind = c.units != 0 && w.chance(0.1); c.units != 0 {
		w.sent = append(w.sent, c.request)
	}
	p := pick(&w.scheduler, w.processes...)
	p.start(c, func(err error) {
		if err != nil && c.units != 0 && w.lossRate > 0 && w.chance(0.3) {
			pick(&w.scheduler, w.processes...).start(&call{request: c.request}, func(error) {})
		}
		if reachesSQL := max(p.stalledUntil, p.cutOffUntil) == 0; w.slowest > 0 && reachesSQL {
			w.checkInTime(c, err, w.slowest)
		}
	})
}

// calm ends the faults. An operator ends a halt, and then every process must serve calls again.
func (w *world) calm() {
	w.logf("the faults end")
	w.lossRate = 0
	for _, s := range w.servers {
		s.down = s != w.primary
	}
	if w.restores > 0 {
		w.after(settleTime, w.acceptLoss)
	}
	w.after(2*settleTime, func() {
		w.wroteSinceCalm = false
		if w.leavesNothing && w.primary.head != w.sql.Position {
			w.violate(comesToRest, "entry %d was left out of the ledger", w.primary.head.Seq)
		}
		// Any one kind of call must be enough to put things right.
		kinds := pick(&w.scheduler, []int{0}, []int{-1}, []int{1}, []int{1, -1, 0, -1}, []int{0, -1, 0, 1})
		writeBehind := kinds[0] == 1 && w.chance(0.5)
		for _, p := range w.processes {
			w.after(w.anyScale(time.Second), func() { p.callInTurn(kinds, writeBehind) })
		}
	})
}

func (p *process) callInTurn(units []int, writeBehind bool) {
	if len(units) == 0 {
		return
	}
	c := &call{request: p.newRequest(units[0]), writesBehind: writeBehind}
	p.start(c, func(err error) {
		isGone := errors.Is(err, problem.ErrGone) && (p.sql.Deleted || !p.sql.Exists)
		if isGone {
			err = nil
		}
		p.checkInTime(c, err, time.Second)
		p.callInTurn(units[1:], false)
	})
}

func (w *world) checkInTime(c *call, err error, limit time.Duration) {
	if took := w.now - c.began; err != nil || took >= limit {
		w.violate(answersInTime, "request %d took %v, with error %v", c.id, took, err)
	}
}
