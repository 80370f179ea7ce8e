package main

import (
	"context"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

// saleDesk is a sale named s, which a test fills through the library and reads through the CLI.
type saleDesk struct {
	t          *testing.T
	db, prefix string
	hold       time.Duration
	hooks      []ledger.Hook
}

func (d saleDesk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func newSaleDesk(t *testing.T) saleDesk {
	return saleDesk{t: t, db: filepath.Join(t.TempDir(), "ledger.db"), prefix: redistest.Prefix()}
}

func (d saleDesk) order(requests ...sale.Request) {
	ctx := d.t.Context()
	l, err := sqlite.Open(ctx, d.db, ledger.Config{Hooks: d.hooks})
	d.must(err)
	defer l.Close()
	rdb, _ := redistest.Shared(d.t)
	client, err := stockade.New(rdb, stockade.Config{Prefix: d.prefix})
	d.must(err)
	defer client.Close(context.Background())
	sales, err := newSales(client, l, sale.Config{Passive: true})
	d.must(err)
	_, err = sales.Apply(ctx, sale.Spec{Name: "s", Hold: d.hold, MaxHold: 2 * time.Hour, Items: []sale.ItemSpec{{SKU: "a", Stock: 10_000}, {SKU: "@b", Stock: 10}}})
	d.must(err)
	var group errgroup.Group
	for _, request := range requests {
		group.Go(func() error {
			_, err := sales.Order(ctx, "s", request)
			return err
		})
	}
	d.must(group.Wait())
	// The audit leaves Redis knowing how far the ledger has come.
	_, err = sales.Audit(ctx, "s", sale.AuditOptions{})
	d.must(err)
}

func (d saleDesk) run(wantCode int, args ...string) string {
	d.t.Helper()
	command := exec.Command("stockade", append(args, "--redis", redistest.SharedURL(d.t), "--db", d.db, "--prefix", d.prefix)...)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, _ := command.Output()
	if got := command.ProcessState.ExitCode(); got != wantCode {
		d.t.Fatalf("%v: exit code %d, want %d\n%s%s", args, got, wantCode, stdout, &stderr)
	}
	if wantCode != 0 {
		return string(stdout) + stderr.String()
	}
	return string(stdout)
}

func (d saleDesk) expect(wantCode int, want string, args ...string) {
	d.t.Helper()
	if got := d.run(wantCode, args...); !strings.Contains(got, want) {
		d.t.Fatalf("%v: want %q in\n%s", args, want, got)
	}
}

func oneUnitFor(buyer string) sale.Request {
	return sale.Request{Buyer: buyer, ID: "1", Lines: []sale.Line{{SKU: "a", Quantity: 1}}}
}

func TestSaleOrdersComeOnceAcrossPages(t *testing.T) {
	t.Parallel()
	d := newSaleDesk(t)
	requests := make([]sale.Request, ordersPerPage+10)
	for i := range requests {
		requests[i] = oneUnitFor(fmt.Sprint("u", i))
	}
	d.order(requests...)
	for _, source := range []string{"--from-redis=false", "--from-redis"} {
		var buyers []string
		for line := range strings.Lines(d.run(0, "sale", "orders", "s", "--json", source)) {
			var order sale.Order
			d.must(json.Unmarshal([]byte(line), &order))
			buyers = append(buyers, order.Buyer)
		}
		if slices.Sort(buyers); len(buyers) != len(requests) || len(slices.Compact(buyers)) != len(requests) {
			t.Errorf("%s: %d orders", source, len(buyers))
		}
	}
	for flag, want := range map[string]int{"--csv": len(requests), "--state=sold": len(requests), "--state=held,expired": 0} {
		if got := strings.Count(d.run(0, "sale", "orders", "s", flag), "\n") - 1; got != want {
			t.Errorf("%s: %d rows", flag, got)
		}
	}
}

func TestSaleOrdersStayText(t *testing.T) {
	t.Parallel()
	d := newSaleDesk(t)
	d.order(sale.Request{
		Buyer: `=SUM(1,"2")`, ID: "cart-7;+1\u009b", Lines: []sale.Line{{SKU: "a", Quantity: 2}, {SKU: "@b", Quantity: 1}},
		Credits: []sale.Amount{{Balance: "-points", Amount: 5}}, Meta: json.RawMessage(`{"note":"a;=1"}`),
	})
	const meta = `{"note":"a\u003b=1"}`
	rows, err := csv.NewReader(strings.NewReader(d.run(0, "sale", "orders", "s", "--csv"))).ReadAll()
	d.must(err)
	for i, want := range [][]string{
		{"buyer", "id", "state", "expires_at", "sku", "quantity", "refunded", "debits", "credits", "payment_id", "meta"},
		{`'=SUM(1,"2")`, "cart-7;'+1\u009b", "sold", "", "'@b", "1", "0", "", "'-points:5", "", meta},
		{`'=SUM(1,"2")`, "cart-7;'+1\u009b", "sold", "", "a", "2", "0", "", "", "", meta},
	} {
		if got := slices.Delete(rows[i], 3, 4); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	d.expect(0, "\uFEFFbuyer,", "sale", "orders", "s", "--csv", "--bom")
	d.expect(0, `"cart-7;+1\u009b"  1 x @b, 2 x a`, "sale", "orders", "s")
}

func TestSaleAuditFindsDamageAndRebuildRepairsIt(t *testing.T) {
	t.Parallel()
	d := newSaleDesk(t)
	d.order(oneUnitFor("u1"), oneUnitFor("u2"))
	rdb, _ := redistest.Shared(t)
	d.must(rdb.HDel(t.Context(), d.prefix+"sale:{s}", "u1").Err())
	d.expect(1, `MISMATCH: `, "sale", "audit", "s")
	d.expect(0, "2 orders", "sale", "rebuild", "s")
	d.expect(0, "2 orders is clean", "sale", "audit", "s")
}

func TestSaleWithARestoredLedger(t *testing.T) {
	t.Parallel()
	d := newSaleDesk(t)
	d.order(oneUnitFor("u1"))
	backup := d.db + ".backup"
	db, err := sql.Open("sqlite", d.db)
	d.must(err)
	_, err = db.Exec("VACUUM INTO ?", backup)
	d.must(err)
	d.must(db.Close())
	d.order(oneUnitFor("u2"))
	d.must(os.Rename(backup, d.db))

	d.expect(3, "halted", "sale", "show", "s")
	d.expect(3, "down (halted)", "sale", "list")
	d.expect(1, "s: the sale is halted", "doctor")
	d.expect(0, "u2", "sale", "orders", "s", "--from-redis")
	d.expect(1, "--force", "sale", "delete", "s", "--yes")
	d.expect(0, "would erase", "sale", "rebuild", "s", "--dry-run")
	d.expect(1, "--accept-loss", "sale", "rebuild", "s")
	d.expect(0, "1 order.", "sale", "rebuild", "s", "--accept-loss")
}

func TestDemoServesAndCleansUpAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	d := newSaleDesk(t)
	rdb, _ := redistest.Shared(t)
	for _, server := range [][]string{nil, {"--redis", redistest.SharedURL(t)}} {
		temporary := t.TempDir()
		command := exec.CommandContext(t.Context(), "stockade", append(server, "demo", "--serve", "--json", "--listen", "127.0.0.1:0", "--prefix", d.prefix)...)
		command.Env = []string{"TMPDIR=" + temporary}
		stdout, err := command.StdoutPipe()
		d.must(err)
		d.must(command.Start())
		var started struct{ URL string }
		d.must(json.NewDecoder(stdout).Decode(&started))
		response, err := http.Get(started.URL + "/v1/sales/flash")
		d.must(err)
		d.must(response.Body.Close())
		d.must(command.Process.Signal(os.Interrupt))
		d.must(command.Wait())

		files, _ := os.ReadDir(temporary)
		if keys := rdb.Keys(t.Context(), d.prefix+"*").Val(); response.StatusCode != http.StatusOK || len(files)+len(keys) > 0 {
			t.Errorf("status %d; left %v and %q", response.StatusCode, files, keys)
		}
	}
}
