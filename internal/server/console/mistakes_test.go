package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/sale"
)

// A shop has the sales "first" and "second", each with 100 tvs, and a browser.
type shop struct {
	page
	url   string
	sales *sale.Sales

	holdOverview atomic.Bool
	// failRestock answers the next restock in place of the server.
	failRestock atomic.Pointer[http.HandlerFunc]
	server      http.Handler
}

func openShop(t *testing.T) *shop {
	server := must(httpapi.New(redistest.Start(t).Client(), httpapi.Config{Engine: stockade.Config{Logger: slog.New(slog.DiscardHandler)}}))
	t.Cleanup(func() { _ = server.Close(context.Background()) })
	s := &shop{sales: server.Sales(), server: server}
	for _, name := range []string{"first", "second"} {
		must(s.sales.Apply(t.Context(), sale.Spec{Name: name, Durability: sale.RedisOnly, Items: []sale.ItemSpec{{SKU: "tv", Stock: 100}}}))
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/overview") && s.holdOverview.Load() {
			<-t.Context().Done()
			return
		}
		if strings.HasSuffix(r.URL.Path, "/restock") {
			if fail := s.failRestock.Swap(nil); fail != nil {
				(*fail)(w, r)
				return
			}
		}
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(site.Close)
	s.url, s.page = site.URL, openBrowser(t)
	s.do(chromedp.EmulateViewport(1280, 900))
	return s
}

func (s *shop) want(name string, paused bool, stock int64) {
	s.t.Helper()
	if got := must(s.sales.Get(s.t.Context(), name)); got.Paused != paused || got.Items[0].Stock != stock {
		s.t.Fatalf("%s: paused is %v and the stock is %d; want %v and %d", name, got.Paused, got.Items[0].Stock, paused, stock)
	}
}

func (s *shop) offersNoAction() {
	s.t.Helper()
	s.await("[...document.querySelectorAll('main button')].some(b => b.checkVisibility())", "false")
}

func TestActionsReachOnlyTheChosenSale(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.do(chromedp.Navigate(s.url + "/#sale=missing"))
	s.shows("#no-sale", "no sale named missing")
	s.offersNoAction()

	s.click("#sales a:first-child")
	s.shows("#sale-name", "first")
	s.holdOverview.Store(true)
	s.click("#sales a:last-child")
	s.shows("#no-sale", "Loading second")
	s.offersNoAction()
	s.holdOverview.Store(false)
	s.do(chromedp.Reload())
	s.shows("#sale-name", "second")
	s.click("#pause")
	s.shows("#phase", "paused")
	s.want("first", false, 100)
	s.want("second", true, 100)

	// The sale that was shown by default is not replaced by the next when it goes.
	s.do(chromedp.Navigate(s.url))
	s.shows("#sale-name", "first")
	if err := s.sales.Delete(t.Context(), "first", sale.DeleteOptions{Force: true}); err != nil {
		t.Fatal(err)
	}
	s.shows("#no-sale", "no sale named first")
	s.offersNoAction()
}

func TestAColleaguesPauseDoesNotPutResumeUnderThePointer(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.do(chromedp.Navigate(s.url))
	s.shows("#phase", "open")
	centre := must(chromedp.Run(s.ctx, chromedp.Evaluate[[]float64](
		"(box => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector('#pause').getBoundingClientRect())")))

	if err := s.sales.Pause(t.Context(), "first"); err != nil {
		t.Fatal(err)
	}
	s.shows("#phase", "paused")
	s.await(fmt.Sprintf("(b => [b.innerText, b.disabled])(document.elementFromPoint(%f, %f))", centre[0], centre[1]), "Pause,true")
	s.click("#resume")
	s.shows("#phase", "open")
	s.want("first", false, 100)
}

func TestARestockWhoseAnswerWasLostCountsOnce(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	answerNext := func(runs bool, status int, body string) {
		s.failRestock.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if runs {
				s.server.ServeHTTP(httptest.NewRecorder(), r)
			}
			http.Error(w, body, status)
		})))
	}
	s.do(chromedp.Navigate(s.url))
	s.click("#items button")
	answerNext(true, http.StatusGatewayTimeout, `{"message":"a gateway's JSON"}`)
	s.enter("#quantity", "25\r")
	s.shows("#restock-error", "may have gone through")
	s.click("#restock-close")

	// A repeat that does not reach the sale says nothing about the first attempt.
	s.click("#items button")
	s.shows("#restock-error", "earlier restock got no answer")
	answerNext(false, http.StatusServiceUnavailable, `{"code":"unavailable","detail":"Redis is down"}`)
	s.click("#restock .primary")
	s.shows("#restock-error", "Redis is down. It may have gone through")

	s.do(chromedp.Reload())
	s.click("#items button")
	s.await("(q => [q.value, q.readOnly])(document.querySelector('#quantity'))", "25,true")
	s.click("#restock .primary")
	s.shows("#notice", "is now 125.")
	s.want("first", false, 125)

	// Once it is settled, refused or forgotten, the next is a new restock.
	s.click("#items button")
	s.enter("#quantity", "-500\r")
	s.await("(e => [e.innerText !== '', document.querySelector('#quantity').readOnly])(document.querySelector('#restock-error'))", "true,false")
	s.click("#restock-close")
	s.click("#items button")
	answerNext(false, http.StatusBadGateway, "a proxy's page")
	s.enter("#quantity", "7\r")
	s.click("#restock-forget")
	s.enter("#quantity", "25\r")
	s.shows("#notice", "is now 150.")
}
