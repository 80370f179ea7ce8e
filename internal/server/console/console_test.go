package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/internal/testing/testproc"
	"github.com/stockade-go/stockade/ledger"
	"github.com/stockade-go/stockade/ledger/sqlite"
	"github.com/stockade-go/stockade/sale"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type page struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) page {
	// The sandbox cannot start as root, as in a container. No name resolves, so
	// the page must work without the internet.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(testproc.Patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := context.WithTimeout(context.Background(), 3*testproc.Patience)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return page{t, ctx}
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p page) click(selector string) {
	p.t.Helper()
	p.do(chromedp.WaitEnabled(chromedp.CSS(selector)), chromedp.Click(chromedp.CSS(selector)))
}

func (p page) enter(selector, text string) {
	p.t.Helper()
	p.do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (p page) await(expression, want string) {
	p.t.Helper()
	err := testproc.Poll(p.ctx, func() error {
		got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("%s is %q, want %q", expression, got, want)
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p page) shows(selector, want string) {
	p.t.Helper()
	p.await(fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join('|')", selector), want)
}

// fits also leaves a screenshot, which go test -artifacts keeps.
func (p page) fits(width int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, 900))
	p.await("document.documentElement.scrollWidth <= innerWidth", "true")
	image := must(chromedp.Run(p.ctx, chromedp.FullScreenshot(100)))
	if err := os.WriteFile(filepath.Join(p.t.ArtifactDir(), fmt.Sprint(width, ".png")), image, 0o600); err != nil {
		p.t.Fatal(err)
	}
}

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
	p.click("#pause")
	p.shows("#notice", "needs the admin token")
	p.shows("#findings", "needs the admin token")
	p.click("#sign-out")
	p.shows("#link", "signed out")
	p.enter("#token", "admin\r")
	p.shows("#findings", "allkeys-lru")

	if order("ann+1", 2) != nil || order("bob", 3) != nil || stockade.Code(order("cy", 5000)) != "sold_out" {
		t.Fatal("the orders were not answered as expected")
	}
	must(sales.Confirm(t.Context(), name, "ann+1", "o&1"))
	p.shows("#available, #held, #sold, #lag", "1,495|3|2|0 ms")
	p.shows("#items td", sku+"||995|3|2|1,000")
	p.shows("#outcomes", "2 accepted · 1 sold out")
	p.await("document.querySelectorAll('polyline.accepted, polyline.refused').length", "2")

	p.enter("#buyer", "ann+1")
	p.enter("#order-id", "o&1\r")
	p.shows("#order strong", "2 × "+sku)
	p.shows("#order .badge", "sold|held|sold")

	p.click("#pause")
	p.shows("#phase", "paused")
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
	p.shows("#notice", "is now 1,025.")

	p.fits(1280)
	p.fits(360)
	p.await("[document.title, document.scripts.length, document.images.length]", "Stockade,1,1")
	p.enter("#sku-filter", "CAS")
	p.await("document.querySelector('#items tr').dataset.key", "case")

	down.Store(true)
	p.shows("#trouble", "not current")
	down.Store(false)
	p.shows("#link", "live")
}
