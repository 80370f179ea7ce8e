package console_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

func TestAnOperatorsDay(t *testing.T) {
	t.Parallel()
	const name, sku = `双十一/<img src=x> 100%`, `<script>document.title="ran"</script>`
	book := must(sqlite.Open(t.Context(), sqltest.NewSQLite(t), ledger.Config{}))
	defer book.Close()
	server := must(httpapi.New(redistest.Start(t, "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru").Client(), httpapi.Config{
		Ledger: book, Tokens: must(httpapi.NewTokens("app", "admin")), Engine: stockade.Config{Logger: slog.New(slog.DiscardHandler)},
	}))
	defer server.Close(context.Background())
	var loseRestock, down atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/restock") && loseRestock.Swap(false) {
			server.ServeHTTP(httptest.NewRecorder(), r)
		} else if !down.Load() {
			server.ServeHTTP(w, r)
			return
		}
		http.Error(w, "a proxy's page", http.StatusBadGateway)
	}))
	defer site.Close()

	p := openBrowser(t)
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(site.URL))
	p.enter("#token", "wrong\r")
	p.shows("#sign-in", "That token is wrong")
	p.isLegible("sign-in")
	p.enter("#token", "app\r")
	p.shows("#no-sales", "no sales yet")

	sales := server.Sales()
	order := func(buyer string, quantity int64) error {
		_, err := sales.Order(t.Context(), name, sale.Request{Buyer: buyer, ID: "o&1", Lines: []sale.Line{{SKU: sku, Quantity: quantity}}})
		return err
	}
	must(sales.Apply(t.Context(), sale.Spec{Name: "another", Durability: sale.RedisOnly, Items: []sale.ItemSpec{{SKU: "tv", Stock: 1}}}))
	must(sales.Apply(t.Context(), sale.Spec{Name: name, Hold: time.Hour, Items: []sale.ItemSpec{{SKU: sku, Stock: 1000}, {SKU: "case", Stock: 500}}}))
	p.shows("#sales", name)
	p.click("#sales a:last-child")
	p.shows("#sale-name", name)
	p.offers("Find")
	p.click("#sign-out")
	p.shows("#link", "signed out")
	p.enter("#token", "admin\r")
	p.shows("#doctor-link", "not ready")
	p.click("#doctor-link")
	p.shows("#findings", "allkeys-lru")
	p.do(chromedp.Evaluate[chromedp.Void]("history.back()"))

	if order("ann+1", 2) != nil || order("bob", 3) != nil || stockade.Code(order("cy", 5000)) != "sold_out" {
		t.Fatal("the orders were not answered as expected")
	}
	must(sales.Confirm(t.Context(), name, "ann+1", "o&1"))
	p.shows("#available, #held, #sold, #lag", "1,495|3|2|0 ms")
	p.shows("#items :is(th, td)", sku+"|open||995|3|2|1,000")
	p.shows("#outcomes", "2 accepted · 1 sold out")
	p.await("document.querySelectorAll('polyline.accepted, polyline.refused').length", "2")

	p.enter("#buyer", "ann+1")
	p.enter("#order-id", "o&1\r")
	p.shows("#orders dd", "2 × "+sku)
	p.click("#orders summary")
	p.shows("#orders .badge", "sold|held|sold")

	p.click("#pause")
	p.shows("#phase", "paused")
	p.hasFocusOn("#pause")
	if err := order("dee", 1); stockade.Code(err) != "paused" {
		t.Errorf("while paused: %v", err)
	}
	p.click("#resume")
	p.shows("#phase", "open")

	loseRestock.Store(true)
	p.click("#items tr:first-child button")
	p.enter("#quantity", "25\r")
	p.shows("#restock-error", "may have gone through")
	p.click("#restock .primary")
	p.shows("#item-notice", "is now 1,025.")
	p.hasFocusOn("#items tr:first-child button")

	p.isLegible("sale")
	p.await("[document.title, document.scripts.length, document.images.length]", name+" · Stockade,1,1")
	p.enter("#sku-filter", "CAS")
	p.await("document.querySelector('#items tr').dataset.key", "case")

	down.Store(true)
	p.shows("#trouble", "not current")
	p.shows("#link, #phase, #available", "offline|unknown|1,520")
	p.shows(".old", "Old: the figures are from")
	p.isLegible("offline")
	down.Store(false)
	p.shows("#link", "live")
}
