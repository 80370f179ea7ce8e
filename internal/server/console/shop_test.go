package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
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
	url    string
	redis  *redistest.Server
	server *httpapi.Server
	sales  *sale.Sales

	holdOverview atomic.Bool
	// standIns answer the next request whose path ends in their key, in place of the server.
	standIns sync.Map
}

func openShop(t *testing.T, config httpapi.Config) *shop {
	s := &shop{redis: redistest.Start(t)}
	config.Engine = stockade.Config{Logger: slog.New(slog.DiscardHandler)}
	s.server = must(httpapi.New(s.redis.Client(), config))
	t.Cleanup(func() { _ = s.server.Close(context.Background()) })
	s.sales = s.server.Sales()
	for _, name := range []string{"first", "second"} {
		must(s.sales.Apply(t.Context(), sale.Spec{Name: name, Durability: sale.RedisOnly, Items: []sale.ItemSpec{{SKU: "tv", Stock: 100}}}))
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		end := "/" + path.Base(r.URL.Path)
		if end == "/overview" && s.holdOverview.Load() {
			<-t.Context().Done()
		} else if standIn, found := s.standIns.LoadAndDelete(end); found {
			standIn.(http.HandlerFunc)(w, r)
		} else {
			s.server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(site.Close)
	s.url, s.page = site.URL, openBrowser(t)
	s.do(chromedp.EmulateViewport(1280, 900))
	return s
}

// answerNext replaces the answer to a request, which the server runs or not.
func (s *shop) answerNext(pathEnd string, runs bool, status int, body string) {
	s.standIns.Store(pathEnd, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if runs {
			s.server.ServeHTTP(httptest.NewRecorder(), r)
		}
		http.Error(w, body, status)
	}))
}

// delayNext holds a request until fail is called, which returns once the browser has the refusal.
func (s *shop) delayNext(pathEnd string) (fail func()) {
	held, release := context.WithCancel(s.t.Context())
	s.standIns.Store(pathEnd, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-held.Done()
		http.Error(w, `{"code":"unavailable","detail":"it is too late"}`, http.StatusServiceUnavailable)
	}))
	return func() {
		s.t.Helper()
		s.do(chromedp.Evaluate[chromedp.Void]("performance.clearResourceTimings()"))
		release()
		s.await(fmt.Sprintf("performance.getEntriesByType('resource').some(entry => entry.name.endsWith(%q))", pathEnd), "true")
		s.do(chromedp.Evaluate[chromedp.Void]("performance.clearResourceTimings()"))
		s.await("performance.getEntriesByType('resource').length > 0", "true") // A later answer has come too.
	}
}

func (s *shop) want(name string, paused bool, stock int64) {
	s.t.Helper()
	if got := must(s.sales.Get(s.t.Context(), name)); got.Paused != paused || got.Items[0].Stock != stock {
		s.t.Fatalf("%s: paused is %v and the stock is %d; want %v and %d", name, got.Paused, got.Items[0].Stock, paused, stock)
	}
}

func (s *shop) signIn(hash, token string) {
	s.t.Helper()
	s.do(chromedp.Navigate(s.url + "/" + hash))
	s.enter("#token", token+"\r")
}
