package rehearse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

func TestMain(m *testing.M) { redistest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startServer(t *testing.T, hooks ...ledger.Hook) *httpapi.Server {
	db, err := sqlite.Open(t.Context(), sqltest.NewSQLite(t), ledger.Config{Hooks: hooks})
	must(t, err)
	rdb, prefix := redistest.Shared(t)
	server, err := httpapi.New(rdb, httpapi.Config{Ledger: db, Engine: stockade.Config{Prefix: prefix, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler)}})
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(server.Close(context.Background()), db.Close())) })
	return server
}

const checkouts = 100

func configFor(t *testing.T, handler http.HandlerFunc) Config {
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	return Config{URL: listener.URL, Duration: time.Hour, MaxCheckouts: checkouts, Callers: 8, Items: 40, Durability: sale.Committed, Shards: 1}
}

func wantSales(t *testing.T, server *httpapi.Server, want ...string) {
	t.Helper()
	if got, err := server.Sales().List(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf("the sales are %q, %v; want %q", got, err, want)
	}
}

func TestARehearsalReachesNoOtherSaleHookOrFeed(t *testing.T) {
	t.Parallel()
	var seen sync.Map // of sales' names
	note := func(_ context.Context, events []sale.Event) error {
		for _, event := range events {
			seen.Store(event.Sale, true)
		}
		return nil
	}
	handle := func(ctx context.Context, _ *sql.Tx, events []sale.Event) error { return note(ctx, events) }
	server := startServer(t, ledger.Hook{Name: "shipping", Handle: handle}, ledger.Hook{Name: "erp", Send: note})
	const lookalike = "stockade-rehearsal-black-friday-618"
	sales := server.Sales()
	_, err := sales.Apply(t.Context(), sale.Spec{Name: lookalike, Items: []sale.ItemSpec{{SKU: "seat", Stock: 1}}})
	must(t, err)

	var paths sync.Map
	config := configFor(t, func(w http.ResponseWriter, r *http.Request) { paths.Store(r.URL.Path, true); server.ServeHTTP(w, r) })
	config.OnProgress = func(now Progress) {
		if now.Stage == Deleting { // The hooks are to have passed all of it.
			must(t, testproc.Poll(t.Context(), func() error {
				health, err := sales.Health(t.Context(), now.Sale)
				if len(health.Hooks) != 2 || health.Hooks[0].Behind+health.Hooks[1].Behind > 0 {
					return errors.Join(err, fmt.Errorf("the hooks are at %+v", health.Hooks))
				}
				return nil
			}))
		}
	}
	report, err := Run(t.Context(), config)
	must(t, err)
	if !report.Passed() || report.Checkouts != checkouts || report.Audit.Orders != checkouts || report.Order.P50 <= 0 {
		t.Errorf("got %+v with the audit %+v", report, report.Audit)
	}

	wantSales(t, server, lookalike)
	for path := range paths.Range {
		if !strings.HasPrefix(path.(string), "/v1/sales/"+report.Sale) {
			t.Errorf("it called %s", path)
		}
	}
	_, hadRehearsal := seen.Load(report.Sale)
	if _, hadOther := seen.Load(lookalike); hadRehearsal || !hadOther {
		t.Errorf("hooks had the rehearsal's events: %v; the other sale's: %v", hadRehearsal, hadOther)
	}
	feed, err := sales.AllEvents(t.Context(), sale.EventQuery{})
	if len(feed.Events) == 0 || slices.ContainsFunc(feed.Events, func(event sale.Event) bool { return event.Sale != lookalike }) {
		t.Errorf("the feed has %+v, %v", feed.Events, err)
	}
}

func TestTroubleIsReportedAndTheSaleStillGoes(t *testing.T) {
	t.Parallel()
	// Each answers the first call of a route in the server's place.
	for name, c := range map[string]struct {
		route                string
		runs                 bool
		status               int
		failures             string
		finished, mismatches bool
	}{
		"a lost reply":      {route: "/orders", runs: true, status: 502, failures: "map[http_502:1]", finished: true},
		"a lost confirm":    {route: "/confirm", status: 200, failures: "map[]", finished: true, mismatches: true},
		"a refused confirm": {route: "/confirm", status: 409, failures: "map[http_409:1]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := startServer(t)
			var struck atomic.Bool
			report, err := Run(t.Context(), configFor(t, func(w http.ResponseWriter, r *http.Request) {
				if !strings.HasSuffix(r.URL.Path, c.route) || struck.Swap(true) {
					server.ServeHTTP(w, r)
					return
				} else if c.runs {
					server.ServeHTTP(httptest.NewRecorder(), r)
				}
				w.WriteHeader(c.status)
			}))
			must(t, err)
			if report.Passed() || fmt.Sprint(report.Failures) != c.failures || (report.Checkouts == checkouts) != c.finished || (report.Audit.MismatchCount > 0) != c.mismatches {
				t.Errorf("got %+v with the audit %+v", report, report.Audit)
			}
			wantSales(t, server)
		})
	}
}

func TestAnInterruptAtAnyStageDeletesTheSale(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	for _, stage := range []Stage{Preparing, Loading, Auditing, Deleting} {
		ctx, interrupt := context.WithCancel(t.Context())
		config := configFor(t, server.ServeHTTP)
		config.OnProgress = func(now Progress) {
			if now.Stage == stage {
				interrupt()
			}
		}
		if _, err := Run(ctx, config); ctx.Err() == nil || err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", stage, err)
		}
		interrupt()
		wantSales(t, server)
	}
}

func TestASaleThatStaysIsNamed(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	report, err := Run(t.Context(), configFor(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	if !errors.Is(err, ErrLeftBehind) || !strings.Contains(err.Error(), "stockade sale delete "+report.Sale+" --force") {
		t.Errorf("got %v", err)
	}
}

func TestAtASetRateAWaitForACallerCountsAsLatency(t *testing.T) {
	t.Parallel()
	began := time.Now().Add(-time.Minute)
	l := load{rehearsal: &rehearsal{Config: Config{Duration: time.Hour, MaxCheckouts: 3, Rate: 10}}, began: began}
	for turn := range 4 {
		due, goesOn := l.awaitTurn(t.Context())
		if goesOn != (turn < 3) || goesOn && due.Sub(began) != time.Duration(turn)*100*time.Millisecond {
			t.Errorf("turn %d is due after %v: %v", turn, due.Sub(began), goesOn)
		}
	}
}

func TestMistakesAreRefusedBeforeAnyChangeAndKeepSecrets(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		change func(*Config)
		status int
	}{
		"--duration":                   {change: func(c *Config) { c.Duration = 0 }},
		"--callers":                    {change: func(c *Config) { c.Callers = -1 }},
		"--url must be like":           {change: func(c *Config) { c.URL = "secret@localhost:8080" }},
		"--url takes no password":      {change: func(c *Config) { c.URL = strings.Replace(c.URL, "//", "//admin:secret@", 1) }},
		"not a Stockade server":        {status: 200},
		"of this release":              {status: 404},
		"answered 307":                 {status: 307},
		"Bearer [token]; a rehearsal ": {status: 401},
	} {
		config := configFor(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet || r.URL.Path == "/elsewhere" {
				t.Errorf("%s: it went on to %s %s", want, r.Method, r.URL)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprintf(w, `{"detail": %q}`, r.Header.Get("Authorization"))
		})
		if config.Token = "secret"; c.change != nil {
			c.change(&config)
		}
		_, err := Run(t.Context(), config)
		if !errors.Is(err, stockade.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
