package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/sale"
)

// A watched is an idle server with a sale named s, on stores that its test may break.
type watched struct {
	*served
	redis *redistest.Server
	db    string
}

func startWatched(t *testing.T, db string, durability sale.Durability, env ...string) watched {
	w := watched{redis: redistest.Start(t), db: db}
	w.served = startServe(t, append(env, "STOCKADE_REDIS=redis://"+w.redis.Addr, "STOCKADE_DB="+db)...)
	backlog := ""
	if durability == sale.WriteBehind {
		backlog = `"max_backlog":3,`
	}
	w.must(http.MethodPut, "/v1/sales/s", `{"durability":"`+string(durability)+`",`+backlog+servedSale[1:])
	w.serverShows(health.OK, health.OK, "", health.PhaseOpen)
	return w
}

func (w watched) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// serverShows waits for the metrics, and then expects the same of the doctor's route.
func (w watched) serverShows(ofServer, ofSale health.State, cause health.Cause, phase health.Phase) {
	w.t.Helper()
	saleCause, up, began := cause, 0, time.Now()
	if ofSale == health.OK {
		saleCause = ""
	}
	if ofSale == health.OK || strings.HasPrefix(string(cause), "hook") {
		up = 1
	}
	w.awaitText("/metrics",
		fmt.Sprintf(`stockade_health{cause=%q,state=%q} 1`, w.serverCause(cause), ofServer),
		fmt.Sprintf(`stockade_sale_health{cause=%q,sale="s",state=%q} 1`, saleCause, ofSale),
		fmt.Sprintf(`stockade_sale_phase{phase=%q,sale="s"} 1`, phase),
		fmt.Sprintf(`stockade_sale_up{sale="s"} %d`, up))
	w.t.Logf("the metrics showed %s %s after %v", ofSale, cause, time.Since(began).Round(time.Millisecond))
	w.awaitText("/v1/doctor", fmt.Sprintf(`"status":{"state":%q`, ofServer), string(w.serverCause(cause)))
}

// serverCause is the store's, where a sale's own is a consequence of it.
func (watched) serverCause(cause health.Cause) health.Cause {
	if cause == health.BacklogFull {
		return health.LedgerDown
	}
	return cause
}

func (w watched) awaitText(path string, parts ...string) {
	w.t.Helper()
	w.check(testproc.Poll(w.t.Context(), func() error {
		text, _ := w.call(http.MethodGet, path, "")
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return fmt.Errorf("%s lacks %s: %s", path, part, healthLines(text))
			}
		}
		return nil
	}))
}

func healthLines(text string) (lines string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "{") || strings.HasPrefix(line, "stockade_health") || strings.HasPrefix(line, "stockade_sale") {
			lines += line
		}
	}
	return lines
}

func (w watched) cli(args ...string) (output string, code int) {
	command := exec.Command("stockade", append(args, "--redis", "redis://"+w.redis.Addr, "--db", w.db)...)
	text, _ := command.CombinedOutput()
	return string(text), command.ProcessState.ExitCode()
}

func (w watched) commandsShow(state health.State, cause health.Cause, ready bool) {
	w.t.Helper()
	for _, args := range [][]string{{"sale", "show", "s"}, {"sale", "list"}} {
		if output, _ := w.cli(args...); !strings.Contains(output, fmt.Sprintf("%s (%s)", state, cause)) {
			w.t.Errorf("%v does not say %s (%s):\n%s", args, state, cause, output)
		}
	}
	output, code := w.cli("doctor", "--json")
	var report struct{ Status health.Status }
	if err := json.Unmarshal([]byte(output), &report); err != nil || report.Status.Cause != cause || (code == 0) != ready {
		w.t.Errorf("the doctor exits with %d, and does not say %s:\n%s", code, cause, output)
	}
}

func (w watched) refusesOrders() {
	w.t.Helper()
	if err := w.order("refused"); err == nil || !strings.Contains(err.Error(), `"status":503`) {
		w.t.Errorf("an order got %v", err)
	}
}

func (w watched) recovers() {
	w.t.Helper()
	w.serverShows(health.OK, health.OK, "", health.PhaseOpen)
	w.check(w.order("afterwards"))
}

func TestHealthWhenRedisRefusesWrites(t *testing.T) {
	t.Parallel()
	w := startWatched(t, sqltest.NewSQLite(t), sale.Committed)
	for setting, cause := range map[string]health.Cause{"maxmemory": health.OutOfMemory, "min-replicas-to-write": health.RedisUnwritable} {
		w.check(w.redis.Client().ConfigSet(t.Context(), setting, "1").Err())
		w.serverShows(health.Down, health.Down, cause, health.PhaseUnavailable)
		w.commandsShow(health.Down, cause, false)
		w.awaitText("/readyz", `"degraded"`)
		w.awaitText("/v1/sales/s/health", string(cause), `"phase":"unavailable"`)
		if cause == health.OutOfMemory { // The other is retried for five seconds.
			w.refusesOrders()
		}
		w.check(w.redis.Client().ConfigSet(t.Context(), setting, "0").Err())
		w.recovers()
	}
}

func TestHealthWhenOrdersHaveFilledRedis(t *testing.T) {
	t.Parallel()
	w := startWatched(t, "none", sale.RedisOnly)
	rdb := w.redis.Client()
	var used int
	_, err := fmt.Sscan(rdb.InfoMap(t.Context(), "memory").Item("Memory", "used_memory"), &used)
	w.check(err)
	w.check(rdb.ConfigSet(t.Context(), "maxmemory", fmt.Sprint(used+300<<10)).Err())
	meta := strings.Repeat("x", 3000)
	// Redis frees idle buffers now and then, which makes room for a few more.
	buyers := 0
	w.check(testproc.Poll(t.Context(), func() error {
		for err = nil; err == nil; buyers++ {
			_, err = w.call(http.MethodPost, "/v1/sales/s/orders", fmt.Sprintf(`{"buyer":"%d","id":"1","lines":[{"sku":"phone","quantity":1}],"meta":{"a":%q}}`, buyers, meta))
		}
		if text := w.must(http.MethodGet, "/metrics", ""); !strings.Contains(text, `stockade_sale_health{cause="out_of_memory",sale="s",state="down"} 1`) {
			return fmt.Errorf("orders get %w, with %s", err, healthLines(text))
		}
		return nil
	}))
}

func TestHealthWhenRedisIsDown(t *testing.T) {
	t.Parallel()
	w := startWatched(t, sqltest.NewSQLite(t), sale.Committed)
	w.redis.Kill()
	w.serverShows(health.Down, health.Down, health.RedisDown, health.PhaseUnavailable)
	w.awaitText("/v1/doctor", `"ready":false`)
	w.redis.Restart()
	w.recovers()

	w.redis.Pause()
	w.serverShows(health.Down, health.Down, health.RedisDown, health.PhaseUnavailable)
	w.redis.Resume()
	w.recovers()
}

func TestHealthWhenTheSQLiteFileIsRemoved(t *testing.T) {
	t.Parallel()
	for durability, want := range map[sale.Durability]health.State{sale.Committed: health.Down, sale.WriteBehind: health.Down, sale.RedisOnly: health.OK} {
		t.Run(string(durability), func(t *testing.T) {
			t.Parallel()
			w := startWatched(t, sqltest.NewSQLite(t), durability)
			w.check(os.Remove(w.db))
			if want == health.OK {
				w.serverShows(health.Down, want, health.LedgerDown, health.PhaseOpen)
				w.check(w.order("ann"))
			} else {
				w.serverShows(health.Down, want, health.LedgerDown, health.PhaseUnavailable)
			}
		})
	}
}

func TestHealthWhenTheDatabaseIsReadOnlyUntilTheBacklogIsFull(t *testing.T) {
	t.Parallel()
	database := sqltest.StartPostgres(t)
	w := startWatched(t, database.NewDatabase(), sale.WriteBehind)
	w.must(http.MethodPut, "/v1/sales/committed", servedSale)
	database.RestartReadOnly()
	w.serverShows(health.Down, health.Degraded, health.LedgerDown, health.PhaseOpen)
	w.awaitText("/metrics", `stockade_sale_health{cause="ledger_down",sale="committed",state="down"} 1`, "stockade_ledger_up 0", "stockade_redis_up 1")
	w.awaitText("/v1/doctor", "read only")

	w.check(w.order("first"))
	for i := 0; w.order(fmt.Sprint(i)) == nil; i++ {
		if i > 3 {
			t.Fatal("the backlog has no end")
		}
	}
	w.serverShows(health.Down, health.Down, health.BacklogFull, health.PhaseUnavailable)
}

func TestHealthWhenTheDatabaseIsLocked(t *testing.T) {
	t.Parallel()
	w := startWatched(t, sqltest.NewSQLite(t), sale.Committed)
	other, err := sqltest.Open(t, w.db).Conn(t.Context())
	w.check(err)
	w.check(testproc.Poll(t.Context(), func() error {
		_, err := other.ExecContext(t.Context(), "BEGIN IMMEDIATE")
		return err
	}))
	w.serverShows(health.Down, health.Down, health.LedgerUnwritable, health.PhaseUnavailable)
	w.commandsShow(health.Down, health.LedgerUnwritable, false)
	_, err = other.ExecContext(t.Context(), "ROLLBACK")
	w.check(err)
	w.check(other.Close())
	w.recovers()
}

func TestHealthWhenASaleIsHalted(t *testing.T) {
	t.Parallel()
	w := startWatched(t, sqltest.NewSQLite(t), sale.Committed)
	backup := w.db + ".backup"
	if output, code := w.cli("ledger", "backup", backup); code != 0 {
		t.Fatal(output)
	}
	w.check(w.order("ann"))
	w.must(http.MethodPost, "/v1/sales/s/audit", "{}") // which leaves Redis knowing how far the ledger has come
	w.check(w.cmd.Process.Signal(os.Interrupt))
	w.exits(0, "stopped")
	w.check(os.Rename(backup, w.db))

	w.commandsShow(health.Down, health.Halted, false)
	w.served = startServe(t, "STOCKADE_REDIS=redis://"+w.redis.Addr, "STOCKADE_DB="+w.db)
	w.serverShows(health.Degraded, health.Down, health.Halted, health.PhaseHalted)
	w.refusesOrders()
}

func TestHealthWhenAHookFailsOrLags(t *testing.T) {
	t.Parallel()
	for cause, receive := range map[health.Cause]func(w http.ResponseWriter, repaired <-chan struct{}){
		health.HookLagging: func(_ http.ResponseWriter, repaired <-chan struct{}) { <-repaired },
		health.HookFailing: func(w http.ResponseWriter, repaired <-chan struct{}) {
			select {
			case <-repaired:
			default:
				w.WriteHeader(http.StatusInternalServerError)
			}
		},
	} {
		t.Run(string(cause), func(t *testing.T) {
			t.Parallel()
			repaired, repair := context.WithCancel(t.Context())
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { receive(w, repaired.Done()) }))
			t.Cleanup(receiver.Close)
			config := filepath.Join(t.TempDir(), "server.yaml")
			saveAs(t, config, `webhooks: [{name: erp, url: "`+receiver.URL+`", secret_env: ERP_SECRET, kinds: [sold]}]`)
			w := startWatched(t, sqltest.NewSQLite(t), sale.Committed, "STOCKADE_CONFIG="+config, "ERP_SECRET=whsec_"+strings.Repeat("YWJj", 8))
			w.check(w.order("ann"))
			w.serverShows(health.Degraded, health.Degraded, cause, health.PhaseOpen)
			w.commandsShow(health.Degraded, cause, true)
			repair()
			w.recovers()
		})
	}
}

func TestAServerOfLocksAndLimitsIsHealthyWithoutALedger(t *testing.T) {
	t.Parallel()
	w := watched{redis: redistest.Start(t)}
	w.served = startServe(t, "STOCKADE_REDIS=redis://"+w.redis.Addr, "STOCKADE_DB=none")
	w.awaitText("/metrics", `stockade_health{cause="",state="ok"} 1`)
	w.awaitText("/readyz", `"ok"`)
	if text := w.must(http.MethodGet, "/metrics", ""); strings.Contains(text, "stockade_ledger_up") {
		t.Errorf("a ledger is in %s", text)
	}
	w.check(w.redis.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())
	w.awaitText("/metrics", `stockade_health{cause="out_of_memory",state="down"} 1`, "stockade_redis_up 0")
}
