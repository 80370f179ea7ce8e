package faulttest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/sale"
)

// recordingHook writes a row for each event. The table has no key, so a repeat would show.
func recordingHook(name string, traps *Traps) ledger.Hook {
	return ledger.Hook{Name: name, Handle: func(ctx context.Context, tx *sql.Tx, events []sale.Event) error {
		if traps.beforeHook != nil {
			if err := traps.beforeHook(ctx, events); err != nil {
				return err
			}
		}
		rows := make([]string, len(events))
		for i, event := range events {
			rows[i] = fmt.Sprintf("('%s', '%s')", name, event.ID)
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO deliveries VALUES "+strings.Join(rows, ",")); err != nil {
			return err
		}
		if traps.pass(inHook); traps.afterHook != nil {
			return traps.afterHook(ctx, events)
		}
		return nil
	}}
}

// newHookRig returns a rig whose operator has no hook, so what it sees, any process can.
func newHookRig(t *testing.T, dsn string, spec sale.Spec) *rig {
	t.Helper()
	r := newRig(t, redistest.Start(t).URL(), dsn, spec)
	must(t, errOf(r.db.Exec("CREATE TABLE deliveries (hook VARCHAR(20), event_id VARCHAR(80))")))
	return r
}

func eachHookRig(t *testing.T, spec sale.Spec, test func(*testing.T, *rig)) {
	t.Helper()
	sqltest.Each(t, func(t *testing.T, dsn string) { test(t, newHookRig(t, dsn, spec)) })
}

// awaitHook returns the health of a hook once it meets a condition.
func (r *rig) awaitHook(name string, wanted func(sale.HookHealth) bool) (hook sale.HookHealth) {
	r.t.Helper()
	eventually(r.t, func() error {
		health, err := r.sales.Health(r.ctx, saleName)
		for _, hook = range health.Hooks {
			if hook.Name == name && wanted(hook) {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("the health is %+v", health))
	})
	return hook
}

func isBehind(hook sale.HookHealth) bool { return hook.Behind > 0 && hook.Lag > 0 }

// wantEveryEventOnce waits for a hook to catch up, and compares what it got with the feed.
func (r *rig) wantEveryEventOnce(hook string, skipped ...string) {
	r.t.Helper()
	r.awaitHook(hook, func(health sale.HookHealth) bool { return health == sale.HookHealth{Name: hook} })
	var want []string
	for page := (sale.Page{Limit: 1000}); ; {
		found := persist(r.t, func() (sale.EventPage, error) { return r.sales.Events(r.ctx, saleName, page) })
		if page.Cursor = found.Next; len(found.Events) == 0 {
			break
		}
		for _, event := range found.Events {
			if !slices.Contains(skipped, event.ID) {
				want = append(want, event.ID)
			}
		}
	}
	if slices.Sort(want); len(want) < r.countTold(accepted) {
		r.t.Errorf("the feed has %d events for %d orders", len(want), r.countTold(accepted))
	}
	wantSame(r.t, rowsOf(r.t, r.db, "SELECT event_id FROM deliveries WHERE hook = '"+hook+"'"), want)
}

// firstTry is order for a buyer who does not try again, so that an outage fails the test.
func firstTry(at *app) func(sale.Request) Answer {
	return func(req sale.Request) Answer {
		answer := at.order(req)
		if answer.Code != accepted {
			answer.Code = "failed with " + answer.Code
		}
		return answer
	}
}

func TestPoisonedEventStopsOnlyItsHookUntilItIsSkipped(t *testing.T) {
	t.Parallel()
	eachHookRig(t, sale.Spec{}, func(t *testing.T, r *rig) {
		const poisoner = "buyer25"
		service := r.to.withHook("erp").start(t, &Traps{afterHook: func(_ context.Context, events []sale.Event) error {
			if slices.ContainsFunc(events, func(event sale.Event) bool { return event.Order != nil && event.Order.Buyer == poisoner }) {
				return errors.New("no such customer")
			}
			return nil
		}})
		r.sellThrough(firstTry(service), 50)
		hook := r.awaitHook("erp", func(hook sale.HookHealth) bool { return isBehind(hook) && hook.Event != "" })
		poisoned := persist(t, func() ([]sale.Event, error) { return r.sales.History(r.ctx, saleName, poisoner, orderID) })[0].ID
		if hook.Failure != "no such customer" || hook.Event != poisoned {
			t.Fatalf("the hook's health is %+v, want its error and the event %s", hook, poisoned)
		}
		r.sellThrough(firstTry(service), 50)
		wantError(t, r.sales.Delete(r.ctx, saleName, sale.DeleteOptions{}), sale.ErrUncopied)

		wantError(t, r.sales.SkipEvent(r.ctx, "epr", poisoned), sale.ErrUnknownHook)
		for range 2 {
			must(t, r.sales.SkipEvent(r.ctx, "erp", poisoned))
		}
		r.wantEveryEventOnce("erp", poisoned)
		wantSame(t, rowsOf(t, r.db, "SELECT hook, event_id FROM stockade_hook_skips"), []string{"erp|" + poisoned})
	})
}

func TestOutageOfTheDatabaseBlamesNoEvent(t *testing.T) {
	t.Parallel()
	r := newHookRig(t, sqltest.NewSQLite(t), sale.Spec{})
	traps := new(Traps)
	traps.deliveriesFail.Store(true)
	r.sellThrough(r.to.withHook("erp").start(t, traps).order, 1)
	// A failure narrows the page to one event, so the hook soon fails on that alone.
	r.awaitHook("erp", func(hook sale.HookHealth) bool {
		if hook.Event != "" {
			t.Fatalf("the hook's health is %+v", hook)
		}
		return hook.Failure != "" && hook.Lag > time.Second
	})
	traps.deliveriesFail.Store(false)
	r.wantEveryEventOnce("erp")
}

func TestCallIsAnsweredAfterAHookThatKeepsUp(t *testing.T) {
	t.Parallel()
	eachHookRig(t, sale.Spec{}, func(t *testing.T, r *rig) {
		// A call waits a second at most, so a slower one shows nothing.
		eventually(t, func() error {
			service := r.to.withHook("erp").passive().start(t, &Traps{beforeHook: func(ctx context.Context, _ []sale.Event) error {
				return engine.Sleep(ctx, 50*time.Millisecond)
			}})
			defer service.crash()
			began := time.Now()
			r.sellThrough(service.order, 1)
			if took := time.Since(began); took >= time.Second {
				return fmt.Errorf("the order took %v", took)
			}
			const applied = 1
			if got, want := r.count("SELECT COUNT(*) FROM deliveries"), applied+r.count("SELECT COUNT(*) FROM stockade_orders"); got != want {
				t.Errorf("the hook had %d of %d events when the order was answered", got, want)
			}
			return nil
		})
	})
}

func TestSlowHookFallsBehindABurstAndKeepsGoing(t *testing.T) {
	t.Parallel()
	eachHookRig(t, sale.Spec{}, func(t *testing.T, r *rig) {
		var quick atomic.Bool
		service := r.to.withHook("slow").start(t, &Traps{afterHook: func(ctx context.Context, events []sale.Event) error {
			if quick.Load() {
				return nil
			}
			return engine.Sleep(ctx, time.Duration(len(events))*20*time.Millisecond)
		}})
		r.sellThrough(firstTry(service), 8000)
		const delivered = "SELECT COUNT(*) FROM deliveries"
		r.awaitCount(delivered, r.count(delivered)+20)
		r.awaitHook("slow", isBehind)
		quick.Store(true)
		r.wantEveryEventOnce("slow")
	})
}

func TestHookAddedToALargeSaleBlocksNoOrder(t *testing.T) {
	t.Parallel()
	eachHookRig(t, sale.Spec{}, func(t *testing.T, r *rig) {
		r.sell(30_000)
		ordered := make(chan struct{})
		service := r.to.withHook("late").start(t, &Traps{beforeHook: func(ctx context.Context, _ []sale.Event) error {
			select {
			case <-ordered:
			case <-ctx.Done():
			}
			return ctx.Err()
		}})
		r.sellThrough(firstTry(service), 100)
		r.awaitHook("late", isBehind)
		close(ordered)
		r.sellThrough(firstTry(service), 100)
		r.wantEveryEventOnce("late")
	})
}

// It hangs after its first write, which on SQLite has taken the only lock that there is.
func TestHungHookStopsNoOrder(t *testing.T) {
	t.Parallel()
	eachHookRig(t, sale.Spec{Shards: 4}, func(t *testing.T, r *rig) {
		r.sell(40)
		var hangs atomic.Int64
		recovered := make(chan struct{})
		service := r.to.withHook("hung").start(t, &Traps{afterHook: func(ctx context.Context, _ []sale.Event) error {
			select {
			case <-recovered:
			default:
				hangs.Add(1)
			}
			select {
			case <-recovered:
			case <-ctx.Done():
			}
			return ctx.Err()
		}})
		began := time.Now()
		for range 10 {
			r.sellThrough(firstTry(service), 8)
			r.sellThrough(firstTry(&app{Sales: r.sales}), 8)
		}
		t.Logf("20 rounds of orders took %v, and the hook hung %d times", time.Since(began), hangs.Load())
		if r.awaitHook("hung", isBehind); hangs.Load() == 0 {
			t.Error("the hook never ran")
		}
		close(recovered)
		r.wantEveryEventOnce("hung")
	})
}

func TestServicesWithDifferentHooksEachGetEveryEvent(t *testing.T) {
	t.Parallel()
	eachHookRig(t, sale.Spec{Shards: 2}, func(t *testing.T, r *rig) {
		billing, shipping := r.to.withHook("billing").start(t, nil), r.to.withHook("shipping").start(t, nil)
		for range 5 {
			for _, order := range []func(sale.Request) Answer{billing.order, shipping.order, r.order} {
				r.sellThrough(order, 10)
			}
		}
		r.wantEveryEventOnce("billing")
		r.wantEveryEventOnce("shipping")
	})
}

func TestProcessesThatShareAHookGetEachEventOnceThoughOneDies(t *testing.T) {
	t.Parallel()
	eachHookRig(t, sale.Spec{Shards: 2}, func(t *testing.T, r *rig) {
		victim := startSeller(t, r.to.withHook("erp"))
		survivor := r.crowd(startSeller(t, r.to.withHook("erp")))
		awaitOrders(survivor, r.crowd(victim))
		victim.arm(inHook)
		victim.awaitTrapped()
		victim.Kill()
		awaitOrders(survivor)
		r.finish()
		r.wantEveryEventOnce("erp")
	})
}
