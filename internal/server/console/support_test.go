package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/sale"
)

func TestSupportSettlesABuyersOrders(t *testing.T) {
	t.Parallel()
	tokens := must(must(httpapi.NewTokens("app", "")).With("viewer", "read", "read"))
	tokens = must(tokens.With("prometheus", "metrics", "metrics"))
	s := openShop(t, httpapi.Config{Tokens: tokens})
	must(s.sales.Apply(t.Context(), sale.Spec{Name: "shop", Hold: time.Hour, Durability: sale.RedisOnly, Items: []sale.ItemSpec{{SKU: "tv", Stock: 100}}}))
	order := func(buyer, id string, quantity int64) {
		must(s.sales.Order(t.Context(), "shop", sale.Request{
			Buyer: buyer, ID: id, Lines: []sale.Line{{SKU: "tv", Quantity: quantity}}, Meta: json.RawMessage(`{"erp":12345678901234567891}`),
		}))
	}
	order("ann", "a", 3)
	order("ann", "b", 1)
	for i := range 21 {
		order("bob", fmt.Sprint(i), 1)
	}

	s.signIn("#sale=shop", "metrics")
	s.shows("#sign-in-error", "cannot open the console")
	s.enter("#token", "read\r")
	s.enter("#buyer", "cy\r")
	s.shows("#orders", "cy has no orders in this sale")
	s.retype("#buyer", "bob\r")
	s.click("#orders > .buttons button:last-child")
	s.lists("#orders ul", "20")
	s.retype("#buyer", " ann \r")
	s.shows("#orders :is(h3, .badge)", "a of ann|held|b of ann|held")
	s.shows("#orders dd", `"erp": 12345678901234567891`)
	s.offers("Find")
	s.await("document.querySelector('#doctor-link').hidden", "true")

	s.click("#sign-out")
	s.shows("#link", "signed out")
	s.enter("#token", "app\r")
	s.enter("#buyer", "ann\r")
	s.offers("Find", "Cancel", "Cancel")
	must(s.sales.ConfirmPayment(t.Context(), "shop", sale.Payment{Buyer: "ann", ID: "a", PaymentID: "pay-7"}))
	s.shows("#orders dd", "pay-7")
	s.offers("Find", "Refund", "Cancel")

	s.click("#orders [data-key=b] button:not([hidden])")
	s.shows("#cancel h2", "Order b of ann in shop")
	s.click("#cancel .primary")
	s.shows("#order-notice", "Order b of ann is cancelled")
	s.offers("Find", "Refund")
	s.hasFocusOn("#orders [data-key=b]")

	// A refund whose answer is lost counts once.
	s.click("#orders [data-key=a] button:not([hidden])")
	s.retype("#refund input", "0\r")
	s.shows("#refund-error", "at least one unit")
	s.answerNext("/refund", true, http.StatusBadGateway, "a proxy's page")
	s.click("#refund [type=checkbox]")
	s.retype("#refund input", "1\r")
	s.shows("#refund-error", "may have gone through")
	s.isLegible("refund")
	s.click("#refund-close")
	s.click("#orders [data-key=a] button:not([hidden])")
	s.click("#refund .primary")
	s.shows("#order-notice", "Refunded 1 × tv of order a of ann")
	if item := must(s.sales.Item(t.Context(), "shop", "tv")); item.Sold != 2 || item.Held != 21 {
		t.Errorf("after a cancel, and a refund of 1 of 3: %+v", item)
	}

	// A token that loses its scope loses its buttons.
	if err := s.server.Reload(httpapi.Config{Tokens: must(httpapi.Tokens{}.With("support", "read", "app"))}); err != nil {
		t.Fatal(err)
	}
	s.shows("#bearer", "support (read)")
	s.enter("#buyer", "ann\r")
	s.lists("#orders ul", "a", "b")
	s.offers("Find")
}
