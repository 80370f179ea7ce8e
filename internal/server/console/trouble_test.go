package console_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/lock"
	"github.com/stockade-go/stockade/sale"
)

// staysWithoutGreen watches every change of the page, through three more answers.
func (s *shop) staysWithoutGreen() {
	s.t.Helper()
	s.do(chromedp.Evaluate[chromedp.Void](`{
		const look = () => window.green ||= document.querySelector('.badge.good')?.outerHTML;
		window.green = '';
		window.watcher = new MutationObserver(look);
		watcher.observe(document.body, {subtree: true, attributes: true, childList: true});
		look();
		performance.clearResourceTimings();
	}`))
	s.await("performance.getEntriesByType('resource').filter(entry => entry.name.includes('/overview')).length >= 3", "true")
	s.await("(watcher.disconnect(), green || 'no green')", "no green")
}

func TestNothingIsGreenWhileOrdersFail(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Config{})
	setMaxMemory := func(bytes string) { must(s.redis.Client().ConfigSet(t.Context(), "maxmemory", bytes).Result()) }
	s.do(chromedp.Navigate(s.url))
	s.shows("#link, #phase, #available", "live|open|100")

	setMaxMemory("1")
	s.shows("#link, #phase", "down|unavailable")
	s.shows("#trouble", "2 sales take no orders")
	s.shows("#trouble", "memory")
	s.staysWithoutGreen()
	setMaxMemory("0")
	s.shows("#link, #phase", "live|open")

	s.click("#doctor-link")
	s.shows("#findings h2", "eviction")
	s.shows("#findings .time", "ms")
	ranAt := must(chromedp.Run(s.ctx, chromedp.Evaluate[string]("document.querySelector('#doctor-time').innerText")))
	s.await(fmt.Sprintf("(document.querySelector('#run-doctor').click(), document.querySelector('#doctor-time').innerText !== %q)", ranAt), "true")
	s.click("#pages a:first-child")
	s.shows("#items .badge", "open")

	s.redis.Kill()
	s.shows("#trouble", "does not answer")
	s.shows("#link, #phase, #available", "down|unavailable|100")
	s.shows(".old", "Old: the figures are from")
	s.shows("#items-summary", "These items are old")
	s.staysWithoutGreen()
	s.isLegible("redis-down")
	s.do(chromedp.EmulateViewport(360, 600), chromedp.Evaluate[chromedp.Void]("scrollTo(0, 10000)"))
	s.await("[scrollY > 0, document.querySelector('#trouble').getBoundingClientRect().top > 0]", "true,true")
	s.click("#doctor-link")
	s.shows("#verdict", "not ready")
	s.shows("#findings h2", "connection")
	s.isLegible("doctor")
}

func TestAnOverloadedServerIsNotCalledOffline(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Config{})
	s.do(chromedp.Navigate(s.url))
	s.shows("#link", "live")
	var refuse http.HandlerFunc
	refuse = func(w http.ResponseWriter, _ *http.Request) {
		s.standIns.Store("/overview", refuse)
		http.Error(w, `{"code":"overloaded","detail":"too many requests are in progress"}`, http.StatusServiceUnavailable)
	}
	s.standIns.Store("/overview", refuse)
	s.shows("#link.bad, #trouble", "overloaded|The figures are not current: too many requests")
}

func TestBreakingALockAndSkippingAnEvent(t *testing.T) {
	t.Parallel()
	rejectPoison := func(_ context.Context, events []sale.Event) error {
		if slices.ContainsFunc(events, func(e sale.Event) bool { return e.Order != nil && e.Order.Buyer == "poison" }) {
			return fmt.Errorf("%w: no such customer", ledger.ErrEventRejected)
		}
		return nil
	}
	book := must(sqlite.Open(t.Context(), sqltest.NewSQLite(t), ledger.Config{Hooks: []ledger.Hook{{Name: "erp/1", Send: rejectPoison}}}))
	t.Cleanup(func() { _ = book.Close() })
	s := openShop(t, httpapi.Config{Ledger: book, Tokens: must(httpapi.NewTokens("app", "admin"))})
	client := must(stockade.New(s.redis.Client(), stockade.Config{}))
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	locks := must(lock.New(client, lock.Config{}))
	for _, name := range []string{"invoice:1", "invoice:10", "report"} {
		must(locks.Grant(t.Context(), name, lock.Owner("worker-7"), lock.Lease(time.Hour)))
	}
	must(s.sales.Apply(t.Context(), sale.Spec{Name: "shop", Items: []sale.ItemSpec{{SKU: "tv", Stock: 1}}}))

	s.signIn("#locks", "app")
	s.enter("#lock-search", "report")
	s.shows("#locks", "worker-7")
	s.offers()
	s.click("#sign-out")
	s.shows("#link", "signed out")
	s.enter("#token", "admin\r")
	s.lists("#locks", "invoice:1", "invoice:10", "report")
	s.enter("#lock-search", " invoice:1 ")
	s.lists("#locks", "invoice:1", "invoice:10")
	s.isLegible("locks")
	s.click("#locks > li:first-child button")
	s.hasFocusOn("#break-close")
	s.click("#break .primary")
	s.shows("#notice", "worker-7 no longer holds invoice:1.")
	s.lists("#locks", "invoice:10")
	s.hasFocusOn("#locks")
	if !must(locks.Show(t.Context(), "invoice:1")).IsFree() {
		t.Error("the lock is still held")
	}

	must(s.sales.Order(t.Context(), "shop", sale.Request{Buyer: "poison", ID: "1", Lines: []sale.Line{{SKU: "tv", Quantity: 1}}}))
	s.shows("#trouble", "no such customer")
	s.click("#troubled-hooks")
	s.shows("#hooks", "1 entry to go · failing in 1 sale")
	s.click("#hooks button")
	s.click("#skip .primary")
	s.shows("#hooks .badge", "up to date")
	s.shows("#link", "live")
	s.isLegible("hooks")

	s.redis.Kill()
	s.shows(".old", "Old: the hooks are from")
	s.shows("#link, #hooks .badge", "down|unknown")
}
