// Command chaos runs several Stockade processes under a seeded schedule of
// faults, and checks what their clients were told. See docs/faults.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/stockade-go/stockade/internal/testing/chaos/load"
	"github.com/stockade-go/stockade/internal/testing/redistest"
)

// workerVariable holds the settings of a process that is to be a worker.
const workerVariable = "STOCKADE_CHAOS_WORKER"

type options struct {
	duration           time.Duration
	operations, faults int64 // enough to end the run early
	seed               uint64
	topologies         []string
	database           string
	naive              bool
	verbose            bool
}

func main() {
	workIfAsked()
	var o options
	flag.DurationVar(&o.duration, "duration", time.Minute, "how long faults strike, over all topologies")
	flag.Int64Var(&o.operations, "operations", 0, "end early, after the round that reaches this many operations and -faults")
	flag.Int64Var(&o.faults, "faults", 0, "end early, after the round that reaches this many faults and -operations")
	flag.Uint64Var(&o.seed, "seed", 0, "seed of the faults and the load (default random)")
	flag.StringVar(&o.database, "db", "postgres", "the ledger: postgres, mysql or sqlite")
	flag.BoolVar(&o.naive, "naive", false, "run a bare tutorial script and a SET NX lock in place of Stockade")
	flag.BoolVar(&o.verbose, "v", false, "log each fault, and the workers' logs")
	topology := flag.String("topology", "all", "standalone, sentinel, cluster or all")
	recovery := flag.Int("recovery", 0, "only time the recovery from a failover, for a sale of this many `orders`")
	asJSON := flag.Bool("json", false, "print one JSON object")
	flag.Parse()
	if err := o.complete(*topology, *recovery); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(2)
	}

	var tb redistest.Program
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	go func() { tb.Fatalf("chaos: %v", <-interrupted) }()

	var result fmt.Stringer
	var violations int64
	if *recovery > 0 {
		result = timeRecoveries(&tb, o, *recovery)
	} else {
		report := run(&tb, o)
		result, violations = report, report.Violations
	}
	tb.Close()
	if !*asJSON {
		fmt.Print(result)
	} else if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
	if violations > 0 {
		os.Exit(1)
	}
}

func (o *options) complete(topology string, recovery int) error {
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1_000_000)
	}
	o.topologies = []string{standalone, sentinel, cluster}
	if recovery > 0 {
		o.topologies = []string{sentinel, cluster}
	}
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.duration <= 0 || min(o.operations, o.faults, int64(recovery)) < 0:
		return errors.New("-duration and the counts must be positive")
	case !slices.Contains([]string{"postgres", "mysql", "sqlite"}, o.database):
		return fmt.Errorf("-db is %q; choose postgres, mysql or sqlite", o.database)
	case slices.Contains(o.topologies, topology):
		o.topologies = []string{topology}
	case topology != "all":
		return fmt.Errorf("-topology is %q; choose all, or one of %v", topology, o.topologies)
	}
	return nil
}

// workIfAsked does not return in a worker's process.
func workIfAsked() {
	logging.Disable()
	encoded := os.Getenv(workerVariable)
	if encoded == "" {
		return
	}
	var settings load.Settings
	if err := json.Unmarshal([]byte(encoded), &settings); err != nil {
		log.Fatal(err)
	}
	log.Fatal(load.Run(context.Background(), settings))
}
