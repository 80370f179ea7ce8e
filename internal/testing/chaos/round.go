package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

const (
	// Each round is checked and forgotten, so a long run needs no more memory than a short one.
	longestRound = 15 * time.Second
	workerCount  = 3
	// proxied is the worker whose connections go through proxies.
	proxied = 0
)

func run(tb redistest.TB, o options) *report {
	result := &report{Seed: o.seed, ByService: map[string]int64{}, ByFault: map[string]int64{}, ByEvent: map[sale.EventKind]int64{}}
	db := startDatabase(tb, o.database)
	rounds := len(o.topologies) * (1 + int((o.duration-1)/longestRound)/len(o.topologies))
	for number := range rounds {
		topology := o.topologies[number%len(o.topologies)]
		tb.Logf("round %d of %d: %s, seed %d", number+1, rounds, topology, o.seed)
		scope := testproc.NewScope(tb)
		r := &round{options: o, tb: scope, number: uint64(number), db: db, report: result}
		began := time.Now()
		r.start(topology)
		started := time.Now()
		r.strikeFor(o.duration / time.Duration(rounds))
		struck := time.Now()
		r.finish()
		scope.Close()
		if r.backup != "" { // A switchover copies all that the server has.
			db.server.Drop(r.dsn)
			db.server.Drop(r.backup)
		}
		result.total()
		tb.Logf("so far: %d operations, %d faults, %d violations (%.0f s to start, %.0f s of faults, %.0f s to check)",
			result.Operations, result.Faults, result.Violations, started.Sub(began).Seconds(), struck.Sub(started).Seconds(), time.Since(struck).Seconds())
		if o.operations+o.faults > 0 && result.Operations >= o.operations && result.Faults >= o.faults {
			break
		}
	}
	return result
}

// round is fresh servers, sales and workers, one stretch of faults, and its check.
type round struct {
	options
	tb     redistest.TB
	number uint64
	report *report

	redis    *deployment
	db       database
	dsn      string
	links    map[*redistest.Server]*redistest.Proxy
	dbLink   *redistest.Proxy // nil for SQLite
	recorder *recorder
	operator *operator
	logPath  string
	scratch  *redis.Client // of a Redis that is no part of the deployment
	backup   string        // the DSN of a copy from before the first order; only PostgreSQL has one
	// stopProbes returns the probes of the write-behind sale.
	stopProbes func() []history.Span

	// administering is held to stop the database, and deleting to replace a sale. A copy of the database needs both.
	administering, deleting sync.Mutex
	popUps                  []sale.EventPage // the start of the feed of each sale that has had the name

	workers [workerCount]worker
	started int

	mu                                       sync.Mutex
	amnesia, saleLosses, clockSteps, repeats history.Times
	timeline                                 []string // of the faults
}

type worker struct {
	*testproc.Process
	id int
}

func (r *round) start(topology string) {
	r.redis, r.dsn, r.recorder = startDeployment(r.tb, topology), r.db.newDSN(r.tb), startRecorder(r.tb)
	// A clock of its own slows Redis down, and stepping it takes long.
	if topology == standalone && r.number%9 == 0 && runtime.GOOS == "linux" {
		r.redis.clock = r.redis.nodes[0].OwnClock()
	}
	r.logPath = filepath.Join(r.tb.TempDir(), "workers.log")
	r.links = map[*redistest.Server]*redistest.Proxy{}
	r.redis.access(func(server *redistest.Server) string {
		r.links[server] = redistest.StartProxy(r.tb, server.Addr)
		return ""
	})
	if r.db.server != nil {
		r.dbLink = redistest.StartProxy(r.tb, r.db.server.Addr)
	}
	if !r.naive {
		r.openShop()
	}
	for place := range r.workers {
		r.startWorker(place)
	}
	if err := r.awaitService(); err != nil {
		r.printLogs()
		r.tb.Fatalf("chaos: before any fault, %v", err)
	}
}

func (r *round) openShop() {
	r.scratch = redistest.Start(r.tb).Client()
	r.operator = newOperator(r.tb, r.redis.access(direct), r.dsn, load.Options{Passive: true})
	text := "TEXT"
	if r.database == "mysql" {
		text = "LONGTEXT"
	}
	_, err := r.operator.db.Exec("CREATE TABLE " + load.HookTable + " (ids " + text + ")")
	must(r.tb, err)
	for _, spec := range load.Sales {
		r.operator.apply(spec)
	}
	r.createPopUp()
	if r.database == "postgres" {
		r.backup = r.db.server.Clone(r.dsn)
	}

	ctx, cancel := context.WithCancel(context.Background())
	r.tb.Cleanup(cancel)
	probes := make(chan []history.Span, 1)
	go func() { probes <- r.operator.probe(ctx) }()
	r.stopProbes = func() []history.Span {
		cancel()
		return <-probes
	}
}

func (r *round) startWorker(place int) {
	r.started++
	settings := load.Settings{
		Worker: r.started, Seed: r.seed + r.number<<32, Naive: r.naive,
		Redis: r.redis.access(direct), DSN: r.dsn, Coordinator: r.recorder.addr,
	}
	if place == proxied {
		settings.Redis = r.redis.access(func(server *redistest.Server) string { return r.links[server].Addr })
		if r.dbLink != nil {
			settings.DSN = sqltest.WithAddr(r.dsn, r.dbLink.Addr)
		}
	}
	encoded, err := json.Marshal(settings)
	must(r.tb, err)
	self, err := os.Executable()
	must(r.tb, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), workerVariable+"="+string(encoded))
	process, err := testproc.Start(cmd, r.logPath)
	must(r.tb, err)
	r.tb.Cleanup(process.Kill)
	r.workers[place] = worker{process, r.started}
}

// killWorker also notices a worker that had crashed by itself.
func (r *round) killWorker(place int) {
	select {
	case <-r.workers[place].Exited():
		r.report.verdict.Addf(history.NoRecovery, "worker %d crashed", r.workers[place].id)
	default:
		r.workers[place].Kill()
	}
}

func (r *round) awaitService() error {
	var ids []int
	for _, w := range r.workers {
		ids = append(ids, w.id)
	}
	check, logged := r.recorder.expectService(ids, load.Services(r.naive)), time.Now()
	return testproc.Poll(context.Background(), func() error {
		err := check()
		if err != nil && time.Since(logged) > 5*time.Second {
			logged = time.Now()
			r.tb.Logf("waiting: %v", err)
		}
		return err
	})
}

// strikeFor runs several series of faults side by side, so that they also overlap.
func (r *round) strikeFor(duration time.Duration) {
	r.recorder.busy.Store(true)
	defer r.recorder.busy.Store(false)
	until := time.Now().Add(duration)
	inTime := func() bool { return time.Now().Before(until) }
	deal := func(number uint64, faults []fault, more func() bool) {
		random := rand.New(rand.NewPCG(r.seed, 3*r.number+number))
		for f := range schedule(faults, random, more) {
			r.strike(f, random)
			pause(random, 200*time.Millisecond, 1000*time.Millisecond)
		}
	}
	var series sync.WaitGroup
	var redisDone atomic.Bool
	series.Go(func() {
		deal(0, append(r.redisFaults(), r.copyFaults()...), inTime)
		redisDone.Store(true)
	})
	// These are quick, so they go on while Redis's essential faults take the round past its time.
	series.Go(func() { deal(1, r.otherFaults(), func() bool { return !redisDone.Load() }) })
	if !r.naive {
		series.Go(func() { deal(2, r.operatorFaults(), inTime) })
	}
	series.Wait()
}

func (r *round) strike(f fault, random *rand.Rand) {
	began := time.Now()
	// A fault draws from a source of its own, so that what it finds does not change the schedule.
	if !f.strike(rand.New(rand.NewPCG(random.Uint64(), 0))) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timeline = append(r.timeline, fmt.Sprintf("%v %s", history.Since(began), f.name))
	r.report.ByFault[f.name]++
	switch span := history.Since(began); {
	case f.amnesia:
		r.amnesia, r.saleLosses = append(r.amnesia, span), append(r.saleLosses, span)
	case f.dropsSale:
		r.saleLosses = append(r.saleLosses, span)
	case f.stepsClock:
		r.amnesia, r.clockSteps = append(r.amnesia, span), append(r.clockSteps, span)
	case f.repeats:
		r.repeats = append(r.repeats, span)
	}
}

func (r *round) finish() {
	verdict, before := &r.report.verdict, sum(r.report.verdict.Counts)
	if err := r.awaitService(); err != nil {
		verdict.Addf(history.NoRecovery, "%v after the last fault, %v", testproc.Patience, err)
	}
	r.recorder.stop()
	var losses history.Times
	if !r.naive {
		losses = r.saleLosses.Widen(r.stopProbes(), history.Span{To: time.Now()})
	}
	for place := range r.workers {
		r.killWorker(place)
	}
	for _, link := range r.links {
		link.Cut()
	}

	told := &r.recorder.told
	// A refusal is not stored, so a second copy of its request may rightly succeed.
	told.Orders = slices.DeleteFunc(told.Orders, func(order history.Order) bool { return order.State == "" && r.repeats.During(order.Call) })
	// A free lock takes its fence from the clock.
	told.Holds = slices.DeleteFunc(told.Holds, func(hold history.Hold) bool {
		return r.clockSteps.During(history.Span{From: hold.Asked, To: hold.Sure.From})
	})
	for service, count := range told.Answers {
		r.report.ByService[service] += count
		if outage := r.recorder.outages[service].Round(time.Millisecond).Seconds(); outage > r.report.LongestOutage {
			r.report.LongestOutage, r.report.OutageLocation = outage, fmt.Sprintf("%s on %s", service, r.redis.topology)
		}
	}
	r.report.FailedCalls += told.Failures
	verdict.CheckSurprises(told.Surprises, r.amnesia, losses)
	r.report.FencedWrites += verdict.CheckResource(&r.recorder.resource)
	r.report.CheckedGrants += verdict.CheckLocks(told.Holds, r.amnesia)
	r.report.CheckedKeys += verdict.CheckRate(told.Allowed, load.SharedLimit, r.amnesia)
	if r.naive {
		r.inspectTutorial(told)
	} else if err := r.inspect(told, losses); err != nil {
		verdict.Addf(history.NoRecovery, "the sales cannot be read: %v", err)
	}
	if r.verbose || !r.naive && sum(verdict.Counts) > before {
		r.printLogs()
		slices.Sort(r.timeline)
		r.tb.Logf("faults:\n%s\nwrite-behind answers in doubt: %v", strings.Join(r.timeline, "\n"), losses)
		r.tb.Logf("violations so far:\n%s", strings.Join(verdict.Examples, "\n"))
		r.tb.Logf("answers: %v\nlongest outages: %v", told.Answers, r.recorder.outages)
	}
}

func (r *round) printLogs() {
	logs, err := os.ReadFile(r.logPath)
	must(r.tb, err)
	r.tb.Logf("%s", logs)
}

func must(tb redistest.TB, err error) {
	if err != nil {
		tb.Fatalf("chaos: %v", err)
	}
}
