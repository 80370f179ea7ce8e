package console_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/sale"
)

func TestFindingASaleAndAnItemInALargeShop(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Config{})
	items := []sale.ItemSpec{
		{SKU: "iphone", Stock: 1},
		{SKU: "ipad-1", Stock: 1, EndsAt: time.Now().Add(-time.Hour)},
		{SKU: "ipad-2"},
		{SKU: "ipad-3", Stock: 1, StartsAt: time.Now().Add(time.Hour)},
	}
	for i := range 150 {
		items = append(items, sale.ItemSpec{SKU: fmt.Sprint("iphone-case-", i), Stock: 1})
	}
	must(s.sales.Apply(t.Context(), sale.Spec{Name: "phones", Durability: sale.RedisOnly, Items: items}))
	for i := range 200 {
		must(s.sales.Apply(t.Context(), sale.Spec{Name: fmt.Sprintf("old-phones-%03d", i), Durability: sale.RedisOnly, Items: []sale.ItemSpec{{SKU: "tv"}}}))
	}
	s.do(chromedp.Navigate(s.url))
	s.shows("#sales-summary", "50 of 203 sales")
	s.click("#more-sales")
	s.click("#sales a[data-key=old-phones-140]")
	s.shows("#sale-name, #phase", "old-phones-140|sold out")
	s.await("(box => box.top > 0 && box.bottom < innerHeight)(document.querySelector('#sale-name').getBoundingClientRect())", "true")
	s.hasFocusOn("#sales a[data-key=old-phones-140]")

	s.enter("#sale-search", "tablets")
	s.shows("#sales-summary", "No sale matches “tablets”")
	s.retype("#sale-search", " Phones ")
	s.shows("#sales-summary", "50 of 201 sales")
	s.click("#sales a:first-child[data-key=phones]")
	s.enter("#sku-filter", " iphone ")
	s.shows("#items-summary", "first 10 matches")
	s.await("`<${document.querySelector('#items tr').dataset.key}>`", "<iphone>")
	s.hasFocusOn("#sku-filter")
	s.retype("#sku-filter", "pixel")
	s.shows("#items-summary", "No item matches “pixel”")
	s.retype("#sku-filter", "ipad")
	s.lists("#items", "ipad-1", "ipad-2", "ipad-3")
	s.shows("#items .badge", "ended|sold out|not started")
	s.isLegible("search")

	// A phone shows the sale or the list.
	s.do(chromedp.EmulateViewport(360, 700))
	s.click(".back")
	s.retype("#sale-search", "old-phones-19")
	s.click("#sales a[data-key=old-phones-199]")
	s.shows("#sale-name", "old-phones-199")
	s.await("[scrollY, document.querySelector('#sidebar').checkVisibility()]", "0,false")
	s.hasFocusOn("main")
}
