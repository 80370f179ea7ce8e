package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/cli/ledgerdsn"
	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// A shop's committed checkouts from Java threads and asyncio tasks. Their programs are in clients/*/bench.
func init() {
	library := shopOnStockade(sale.Committed, 1)
	library.name = "stockade as a Go library"
	for _, l := range []language{
		{name: "java", driver: "JDBC and HikariCP", warmUp: 20 * time.Second, command: javaCheckouts},
		{name: "python", driver: "asyncpg", warmUp: time.Second, command: pythonCheckouts},
	} {
		b := benchmark{callers: 200, deployment: deployment{database: onPostgres}, extended: true, ours: contender{setup: l.onStockade}}
		b.name, b.target, b.peers = "client-"+l.name, 2, poolPeers("PostgreSQL alone on "+l.driver, 1, []int{8, 16}, l.onPostgres)
		register(b)
		b.name, b.target, b.peers = b.name+"-library", 0.7, []contender{library}
		register(b)
	}
}

// A language has a program that takes these arguments, and then reads checkouts from its input:
//
//	CALLERS WARM_UP_MS DURATION_MS stockade URL TOKEN SALE
//	CALLERS WARM_UP_MS DURATION_MS postgres HOST:PORT/DATABASE POOL_SIZE
//
// It finishes each checkout that it reads, fails unless both steps took effect, and prints a languageReport.
type language struct {
	name, driver string
	warmUp       time.Duration // for a JIT compiler; the report's Redis µs include it, and so are too high
	command      func() ([]string, error)
}

type languageReport struct {
	Finished int `json:"finished"`
	// LatenciesNS are of the checkouts that ended within the duration.
	LatenciesNS []time.Duration `json:"latencies_ns"`
}

var javaCheckouts = sync.OnceValues(func() ([]string, error) {
	classPath := "../bin/java-bench"
	for _, jar := range []string{"jackson-core", "jackson-databind", "jackson-annotations", "postgresql", "HikariCP", "slf4j-api", "slf4j-nop"} {
		classPath += ":/usr/share/java/" + jar + ".jar"
	}
	compile := exec.Command("javac", "-encoding", "UTF-8", "-cp", classPath, "-d", "../bin/java-bench",
		"-sourcepath", "../clients/java/src/main/java", "../clients/java/bench/Checkouts.java")
	if output, err := compile.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("javac: %w (scripts/deps.sh clients installs what it needs)\n%s", err, output)
	}
	return []string{"java", "-cp", classPath, "Checkouts"}, nil
})

func pythonCheckouts() ([]string, error) {
	const python = "../.venv/bin/python"
	if _, err := os.Stat(python); err != nil {
		return nil, fmt.Errorf("%w (scripts/deps.sh clients installs it)", err)
	}
	return []string{"env", "PYTHONPATH=../clients/python/src", python, "../clients/python/bench/checkouts.py"}, nil
}

func (l language) onStockade(ctx context.Context, e *env) (trial, error) {
	// The library only stocks the shop and checks it, so it must not share the server's work.
	db, err := ledgerdsn.Open(ctx, e.dsn, ledger.Config{})
	if err != nil {
		return trial{}, err
	}
	e.Cleanup(func() { _ = db.Close() })
	sales, err := openSales(e, stockade.Config{}, sale.Config{Ledger: db, Passive: true})
	if err != nil {
		return trial{}, err
	}
	if err := stockShop(ctx, sales, sale.Committed); err != nil {
		return trial{}, err
	}
	stores := []totalsFunc{shopLedgerQueries.on(e), func(ctx context.Context) (shoptraffic.Totals, error) { return saleTotals(ctx, sales) }}
	server, err := startStockadeServer(e)
	return l.trial(e, stores, "stockade", "http://"+server.addr, httpToken, benchSale), err
}

func (l language) onPostgres(ctx context.Context, e *env, poolSize int) (trial, error) {
	database, err := url.Parse(e.dsn)
	if err != nil {
		return trial{}, err
	}
	stock, wallets := insertAll("stock", benchShop().SKUs(), plentyOfStock), insertAll("wallets", benchShop().WalletOwners(), walletFunds)
	_, err = sqltest.Open(e, e.dsn).ExecContext(ctx, postgresShopSchema+stock+";"+wallets)
	return l.trial(e, []totalsFunc{shopPeerQueries.on(e)}, "postgres", database.Host+database.Path, strconv.Itoa(poolSize)), err
}

// trial's check compares every item, wallet and count of orders with the checkouts that the program has read.
func (l language) trial(e *env, stores []totalsFunc, target ...string) trial {
	var report languageReport
	return trial{
		run: func(ctx context.Context) (outcome, error) {
			err := l.run(ctx, e, target, &report)
			return outcome{counted: int64(len(report.LatenciesNS)), elapsed: e.duration, latencies: report.LatenciesNS}, err
		},
		check: func(ctx context.Context, _ int64) error {
			want, stream := shoptraffic.NewTotals(), benchShop().Stream(0)
			for range report.Finished {
				want.Add(stream.Next())
			}
			var failures []error
			for _, read := range stores {
				stored, err := read(ctx)
				failures = append(failures, cmp.Or(err, want.Check(stored)))
			}
			return errors.Join(failures...)
		},
	}
}

func (l language) run(ctx context.Context, e *env, target []string, report *languageReport) error {
	command, err := l.command()
	if err != nil {
		return err
	}
	program := exec.CommandContext(ctx, command[0], command[1:]...)
	program.Args = append(program.Args, strconv.Itoa(e.callers), fmt.Sprint(l.warmUp.Milliseconds()), fmt.Sprint(e.duration.Milliseconds()))
	program.Args = append(program.Args, target...)
	input, err := program.StdinPipe()
	if err != nil {
		return err
	}
	go writeCheckouts(input)
	output, err := program.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("%s: %w\n%s", l.name, err, bytes.TrimSpace(failure.Stderr))
	}
	return errors.Join(err, json.Unmarshal(output, report))
}

// writeCheckouts writes until the reader has gone. A line is: BUYER ID FINAL_STATE DEBIT, and then SKU QUANTITY in the SKUs' order.
func writeCheckouts(to io.Writer) {
	buffered, stream := bufio.NewWriterSize(to, 32<<10), benchShop().Stream(0)
	for {
		c := stream.Next()
		words := []string{c.Buyer, c.ID, string(c.FinalState()), strconv.FormatInt(c.Debit(), 10)}
		for _, line := range sortedLines(c) {
			words = append(words, line.SKU, strconv.FormatInt(line.Quantity, 10))
		}
		if _, err := buffered.WriteString(strings.Join(words, " ") + "\n"); err != nil {
			return
		}
	}
}
