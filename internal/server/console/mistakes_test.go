package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/stockade-go/stockade/internal/server/httpapi"
	"github.com/stockade-go/stockade/sale"
)

func TestActionsReachOnlyTheChosenSale(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Config{})
	s.do(chromedp.Navigate(s.url + "/#sale=missing"))
	s.shows("#no-sale", "no sale named missing")
	s.offers()

	s.click("#sales a:first-child")
	s.shows("#sale-name", "first")
	s.holdOverview.Store(true)
	s.click("#sales a:last-child")
	s.shows("#no-sale", "Loading second")
	s.offers()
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
	s.offers()
}

func TestAColleaguesPauseDoesNotPutResumeUnderThePointer(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Config{})
	s.do(chromedp.Navigate(s.url))
	s.shows("#phase", "open")
	centre := must(chromedp.Run(s.ctx, chromedp.Evaluate[[]float64](
		"(box => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector('#pause').getBoundingClientRect())")))

	if err := s.sales.Pause(t.Context(), "first"); err != nil {
		t.Fatal(err)
	}
	s.shows("#phase", "paused")
	s.await(fmt.Sprintf("(b => [b.innerText, b.ariaDisabled])(document.elementFromPoint(%f, %f))", centre[0], centre[1]), "Pause,true")
	s.click("#resume")
	s.shows("#phase", "open")
	s.want("first", false, 100)
}

func TestARestockWhoseAnswerWasLostCountsOnce(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Config{})
	s.do(chromedp.Navigate(s.url))
	s.click("#items button")
	s.answerNext("/restock", true, http.StatusGatewayTimeout, `{"message":"a gateway's JSON"}`)
	s.enter("#quantity", "25\r")
	s.shows("#restock-error", "may have gone through")
	s.click("#restock-close")

	// A repeat that does not reach the sale says nothing about the first attempt.
	s.click("#items button")
	s.shows("#restock-error", "earlier restock got no answer")
	s.answerNext("/restock", false, http.StatusServiceUnavailable, `{"code":"unavailable","detail":"Redis is down"}`)
	s.click("#restock .primary")
	s.shows("#restock-error", "Redis is down. It may have gone through")

	s.do(chromedp.Reload())
	s.click("#items button")
	s.await("(q => [q.value, q.readOnly])(document.querySelector('#quantity'))", "25,true")
	s.click("#restock .primary")
	s.shows("#item-notice", "is now 125.")
	s.want("first", false, 125)

	// Once it is settled, refused or forgotten, the next is a new restock.
	s.click("#items button")
	s.enter("#quantity", "-500\r")
	s.await("(e => [e.innerText !== '', document.querySelector('#quantity').readOnly])(document.querySelector('#restock-error'))", "true,false")
	s.click("#restock-close")
	s.click("#items button")
	s.answerNext("/restock", false, http.StatusBadGateway, "a proxy's page")
	s.enter("#quantity", "7\r")
	s.click("#restock-forget")
	s.enter("#quantity", "25\r")
	s.shows("#item-notice", "is now 150.")
}

func TestLateAnswersStayWhereTheyBelong(t *testing.T) {
	t.Parallel()
	s := openShop(t, httpapi.Config{})
	s.do(chromedp.Navigate(s.url))
	s.shows("#sale-name", "first")
	const showsNothingLate = "`late: ${document.body.innerText.includes('too late')}`"

	failPause := s.delayNext("/pause")
	s.click("#pause")
	s.click("#sales a:last-child")
	s.shows("#sale-name", "second")
	failPause()
	s.await(showsNothingLate, "late: false")

	failRestock := s.delayNext("/restock")
	s.click("#items button")
	s.enter("#quantity", "5\r")
	s.click("#restock-close")
	s.click("#sales a:first-child")
	s.shows("#sale-name", "first")
	s.click("#items button")
	failRestock()
	s.await(showsNothingLate, "late: false")

	// On its own page, the outcome of a closed dialog is told with its subject, and not in the next dialog.
	failRestock = s.delayNext("/restock")
	s.enter("#quantity", "5\r")
	s.click("#restock-close")
	s.click("#items button")
	failRestock()
	s.shows("#item-notice", "Restock tv in first: It is too late.")
	s.shows("#restock-error", "earlier restock got no answer")
}
