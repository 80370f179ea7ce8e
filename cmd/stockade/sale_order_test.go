package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// say runs a command line that has no spaces within its arguments.
func (d saleDesk) say(wantCode int, want, line string) {
	d.t.Helper()
	d.expect(wantCode, want, strings.Fields(line)...)
}

func TestSaleOrderFromHoldToRefund(t *testing.T) {
	t.Parallel()
	d := newSaleDesk(t)
	d.hold = time.Hour
	withMeta := oneUnitFor("ann")
	withMeta.Meta = json.RawMessage(`{"gift":true}`)
	d.order(withMeta, oneUnitFor("bob"))

	d.say(1, "sale orders --state held", "sale delete s --yes")
	d.say(0, `{"gift":true}`, "sale lookup s ann 1")
	d.say(0, `"revision":2`, "sale extend s ann 1 90m --json")
	d.say(2, "a colon and a number", "sale amend s ann 1 --revision 2 --line a")
	d.say(1, "stale_revision", "sale amend s ann 1 --revision 1 --line a:3 --json")
	d.say(0, "1 x @b, 3 x a", "sale amend s ann 1 --revision 2 --line a:3 --line @b:1 --credit points:5")
	d.say(0, "Expires", "sale lookup s ann 1")
	d.say(0, "pay-1", "sale confirm s ann 1 --payment-id pay-1")
	if got := d.run(0, "sale", "lookup", "s", "ann", "1"); strings.Contains(got, "Expires") {
		t.Errorf("a paid order seems about to expire:\n%s", got)
	}
	d.say(1, "already_paid", "sale confirm s ann 1 --payment-id pay-2 --json")
	for _, format := range []string{"--csv", "--json", "--from-redis", "--state=sold"} {
		got := d.run(0, "sale", "orders", "s", "--buyer=ann", format)
		if !strings.Contains(got, "pay-1") || !strings.Contains(got, "gift") || strings.Contains(got, "bob") {
			t.Errorf("%s: %s", format, got)
		}
	}

	d.say(2, "--all", "sale refund s ann 1")
	d.say(2, "--all", "sale refund s ann 1 --all --line a:1")
	for range 2 {
		d.say(0, "3 x a (1 refunded)", "sale refund s ann 1 --line a:1 --restock --refund-id r1")
	}
	d.say(0, `"state":"refunded"`, "sale refund s ann 1 --all --json")
	d.say(0, `"available":9997`, "sale items s a --json")

	d.say(2, "unknown order", "sale cancel s bob 2")
	d.say(0, "cancelled", "sale cancel s bob 2 --block")
	d.say(0, "cancelled", "sale cancel s bob 1")
	d.say(0, "Deleted", "sale delete s --yes")
}

func TestSaleLatePaymentIsMarkedRepaid(t *testing.T) {
	t.Parallel()
	d := newSaleDesk(t)
	d.hold = time.Millisecond
	d.order(oneUnitFor("ann"))
	d.must(testproc.Poll(t.Context(), func() error {
		if state := d.run(0, "sale", "lookup", "s", "ann", "1"); !strings.Contains(state, "expired") {
			return errors.New(state)
		}
		return nil
	}))
	d.say(0, "Counted", "sale count s a 0")
	d.say(1, "return the payment", "sale confirm s ann 1")
	d.say(0, "ann", "sale orders s --state refund_due")
	d.say(0, "repaid", "sale mark-repaid s ann 1")
	d.say(0, "ann", "sale orders s --state repaid")
}

func TestSaleShowsAPoisonedHook(t *testing.T) {
	t.Parallel()
	d := newSaleDesk(t)
	d.hooks = []ledger.Hook{{Name: "erp", Handle: func(_ context.Context, _ *sql.Tx, events []sale.Event) error {
		for _, event := range events {
			if event.Order != nil && event.Order.Buyer == "poison" {
				return errors.New("no such customer")
			}
		}
		return nil
	}}}
	d.order(oneUnitFor("poison"))
	shown := d.run(0, "sale", "show", "s")
	stuck := regexp.MustCompile(`erp: .* behind .*stuck at event (\S+); last error: .*no such customer`).FindStringSubmatch(shown)
	if stuck == nil {
		t.Fatal(shown)
	}
	d.say(0, "fails at event "+stuck[1], "doctor")
	d.say(2, "unknown hook", "ledger skip-event typo "+stuck[1])
	d.say(0, "will pass over", "ledger skip-event erp "+stuck[1])
	d.order(oneUnitFor("ann"))
	d.say(0, "erp: up to date", "sale show s")

	d.say(1, "--yes", "ledger remove-hook erp")
	d.say(0, "Removed", "ledger remove-hook erp --yes")
	if shown := d.run(0, "sale", "show", "s"); strings.Contains(shown, "erp") {
		t.Error(shown)
	}
}
