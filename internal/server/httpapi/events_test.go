package httpapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stockade-go/stockade/internal/testing/redistest"
	"github.com/stockade-go/stockade/internal/testing/sqltest"
	"github.com/stockade-go/stockade/sale"
)

const manyPhones = `{"hold":"1h","items":[{"sku":"phone","stock":10000}]}`

func nextOf(a answer) string { return "cursor=" + a.fields["next"].(string) }

func TestFeedsFilterAndWaitForAnotherProcess(t *testing.T) {
	t.Parallel()
	rdb, prefix := redistest.Shared(t)
	dsn := sqltest.NewSQLite(t)
	reader, writer := startOn(t, rdb, prefix, Config{Ledger: openLedger(t, dsn)}), startOn(t, rdb, prefix, Config{Ledger: openLedger(t, dsn)})
	stranger := startOn(t, rdb, redistest.Prefix(), Config{Ledger: openLedger(t, dsn)})
	const all, one = "GET /v1/events?", "GET /v1/sales/s/events?"
	waitOn := func(feed, query string) <-chan answer {
		return reader.sendLater(t.Context(), feed+"wait=5m&"+query, "")
	}
	got := func(answered <-chan answer, status int, want string) answer {
		t.Helper()
		a := <-answered
		if err := a.is(status, want); err != nil {
			t.Fatal(err)
		}
		return a
	}

	empty := reader.expect(all+"wait=30ms", "", 200, `{"events":[]}`)
	first := waitOn(all, nextOf(empty))
	stranger.expect("PUT /v1/sales/elsewhere", manyPhones, 200, `{}`)
	writer.expect("PUT /v1/sales/s", manyPhones, 200, `{}`)
	got(first, 200, `{"events":[{"sale":"s","kind":"applied"}]}`)

	ofAll, ofOne := waitOn(all, "kind=sold&kind=refunded"), waitOn(one, "kind=sold")
	writer.expect(order, phoneFor("ann"), 200, `{}`)
	reader.expect(all+"kind=sold&wait=100ms", "", 200, `{"events":[]}`)
	writer.expect(order+"/confirm", `{"buyer":"ann","id":"o1"}`, 200, `{}`)
	endOfAll := got(ofAll, 200, `{"events":[{"kind":"sold"}],"more":null}`)
	endOfOne := got(ofOne, 200, `{"events":[{"kind":"sold"}]}`)

	for _, mistake := range []string{all + "kind=bought", one + "kind=", all + "wait=6m", all + "wait=5", all + nextOf(endOfOne), one + nextOf(endOfAll), all + "cursor=a9.1.0.0.0"} {
		reader.expect(mistake, "", 422, `{"code":"invalid"}`)
	}
	start(t, Config{}).expect(all, "", 422, `{"code":"invalid"}`)

	ofOne = waitOn(one, nextOf(endOfOne))
	writer.expect("DELETE /v1/sales/s", "", 200, `{}`)
	got(ofOne, 404, `{"code":"unknown_sale"}`)
	reader.expect(all+"limit=2", "", 200, `{"events":[{"kind":"applied"},{"kind":"held"}],"more":true}`)

	ofAll = waitOn(all, nextOf(endOfAll))
	eventually(t, func() error {
		if reader.requests.used.Load() == 0 {
			return errors.New("not waiting yet")
		}
		return nil
	})
	_ = reader.drain()
	got(ofAll, 503, `{"code":"unavailable"}`)
}

func TestEveryReaderGetsEachEventOnceAndInTheSameOrder(t *testing.T) {
	t.Parallel()
	const buyers = 60
	rdb, prefix := redistest.Shared(t)
	dsn := sqltest.NewSQLite(t)
	instances := []instance{startOn(t, rdb, prefix, Config{Ledger: openLedger(t, dsn)}), startOn(t, rdb, prefix, Config{Ledger: openLedger(t, dsn)})}
	instances[0].expect("PUT /v1/sales/s0", manyPhones, 200, `{}`)
	instances[0].expect("PUT /v1/sales/s1", strings.Replace(manyPhones, "{", `{"shards":3,`, 1), 200, `{}`)

	var work sync.WaitGroup
	seen := make([][]string, 4)
	for i := range seen {
		work.Go(func() {
			query := sale.EventQuery{Kinds: []sale.EventKind{"held", "sold"}, Wait: maxWait, Page: sale.Page{Limit: 1 + 5*i}}
			for turn := i; len(seen[i]) < 2*buyers; turn++ {
				page, err := instances[turn%2].sales.AllEvents(t.Context(), query)
				if query.Cursor = page.Next; err != nil {
					t.Error(err)
					return
				}
				for _, event := range page.Events {
					seen[i] = append(seen[i], event.Order.Buyer+" "+string(event.Kind))
				}
			}
		})
	}
	for buyer := range buyers {
		orders := fmt.Sprintf("POST /v1/sales/s%d/orders", buyer%2)
		work.Go(func() {
			<-instances[buyer/2%2].sendLater(t.Context(), orders, phoneFor(fmt.Sprint(buyer)))
			<-instances[0].sendLater(t.Context(), orders+"/confirm", fmt.Sprintf(`{"buyer":"%d","id":"o1"}`, buyer))
		})
	}
	work.Wait()
	for _, other := range seen {
		if !slices.Equal(other, seen[0]) {
			t.Fatalf("two readers differ:\n%v\n%v", other, seen[0])
		}
	}
	for buyer := range buyers {
		if held, sold := slices.Index(seen[0], fmt.Sprint(buyer, " held")), slices.Index(seen[0], fmt.Sprint(buyer, " sold")); held < 0 || sold < held {
			t.Errorf("buyer %d was held at %d and sold at %d", buyer, held, sold)
		}
	}
}
