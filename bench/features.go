package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/stockade-go/stockade/sale"
)

// These time what a shop uses beside plain orders, each in a committed sale on PostgreSQL. They have no peers.
func init() {
	add := func(b benchmark, setup func(context.Context, featureShop) (trial, error)) {
		b.name, b.extended, b.deployment = "feature-"+b.name, true, deployment{database: onPostgres}
		b.ours.setup = func(ctx context.Context, e *env) (trial, error) {
			shop, err := openFeatureShop(ctx, e)
			if err != nil {
				return trial{}, err
			}
			return setup(ctx, shop)
		}
		register(b)
	}
	add(benchmark{name: "checkout", callers: httpConnections}, offerCheckouts)
	add(benchmark{name: "checkout-http", callers: httpConnections}, offerCheckoutsOverHTTP)
	add(benchmark{name: "changing-cart", callers: httpConnections}, changingCarts)
	add(benchmark{name: "meta-4k", callers: httpConnections}, paidOrders(1, metaOf(4096)))
	add(benchmark{name: "cart-100", callers: 64}, paidOrders(100, nil))
	add(benchmark{name: "item-page", callers: 16}, itemPages)
	add(benchmark{name: "item-page-http", callers: 16}, itemPagesOverHTTP)
	add(benchmark{name: "count", callers: 64}, itemCounts)
	add(benchmark{name: "buyer-orders", metric: measured("ms"), rounds: 1}, listingALongHistory)
	add(benchmark{name: "new-limit", metric: measured("ms"), rounds: 1}, limitingALongHistory)
	add(benchmark{name: "retired-replay", callers: httpConnections, rounds: 1}, retiredReplays)
	add(benchmark{name: "import", metric: measured("ms"), rounds: 1}, importingItems)
}

const (
	featureItems, featureStock = 10_000, 1_000_000
	itemsPerPrefix             = 100
	longHistory, regularBuyer  = 20_000, "regular"
)

// A featureShop has a catalogue, and an offer that uses a phone and is limited for each card and month.
type featureShop struct {
	*env
	sales *sale.Sales
	spec  sale.Spec
}

func openFeatureShop(ctx context.Context, e *env) (s featureShop, err error) {
	s = featureShop{env: e, spec: sale.Spec{
		Name: benchSale, Hold: benchHold,
		Items:  []sale.ItemSpec{{SKU: "phone", Stock: plentyOfStock}, {SKU: "offer", Stock: plentyOfStock, Uses: onePhone}},
		Limits: []sale.Limit{{Name: "card-a-month", Max: 1, By: "card", SKUs: []string{"offer"}, Calendar: sale.Month, Zone: "Asia/Shanghai"}},
	}}
	if s.sales, err = openWithLedger(ctx, e); err != nil {
		return s, err
	}
	items := make([]sale.ItemSpec, featureItems)
	for i := range items {
		items[i] = sale.ItemSpec{SKU: featureSKU(int64(i)), Stock: featureStock}
	}
	if err := s.apply(ctx); err != nil {
		return s, err
	}
	return s, s.sales.SetItems(ctx, benchSale, items)
}

func (s featureShop) apply(ctx context.Context) error {
	_, err := s.sales.Apply(ctx, s.spec)
	return err
}

func featureSKU(n int64) string {
	return skuPrefix(n/itemsPerPrefix) + strconv.FormatInt(n%itemsPerPrefix, 10)
}

func skuPrefix(n int64) string {
	return "sku-" + strconv.FormatInt(n%(featureItems/itemsPerPrefix), 10) + "-"
}

// featureCart has one unit each of so many items, which differ from those of the next cart.
func featureCart(seq, lines int64) []sale.Line {
	cart := make([]sale.Line, lines)
	for i := range cart {
		cart[i] = sale.Line{SKU: featureSKU(seq*lines + int64(i)), Quantity: 1}
	}
	return cart
}

func metaOf(bytes int) json.RawMessage {
	return json.RawMessage(`{"note":"` + strings.Repeat("x", bytes-len(`{"note":""}`)) + `"}`)
}

func (s featureShop) pay(ctx context.Context, seq int64) error {
	_, err := s.sales.ConfirmPayment(ctx, benchSale, sale.Payment{Buyer: buyerName(seq), ID: orderName(seq), PaymentID: "pay-" + orderName(seq)})
	return err
}

func (s featureShop) checkSold(ctx context.Context, units int64) error {
	current, err := s.sales.Summary(ctx, benchSale)
	return cmp.Or(checkHTTPCount("units are sold", current.Totals.Sold, units, err), checkHTTPCount("units are held", current.Totals.Held, 0, nil))
}

// checkPaid checks the totals, and what is stored of the first order.
func (s featureShop) checkPaid(unitsEach int64, meta json.RawMessage) func(context.Context, int64) error {
	return func(ctx context.Context, counted int64) error {
		order, err := s.sales.Lookup(ctx, benchSale, buyerName(0), orderName(0))
		if err == nil && (order.PaymentID != "pay-"+orderName(0) || string(order.Meta) != string(meta)) {
			err = fmt.Errorf("the first order is stored as %+v", order)
		}
		return cmp.Or(err, s.checkSold(ctx, counted*unitsEach))
	}
}

var offerMeta = metaOf(200)

func offerRequest(seq int64) sale.Request {
	return sale.Request{
		Buyer: buyerName(seq), ID: orderName(seq), Lines: append(featureCart(seq, 1), sale.Line{SKU: "offer", Quantity: 1}),
		Keys: map[string]string{"card": "card-" + buyerName(seq)}, Meta: offerMeta,
	}
}

func (s featureShop) checkOffers(ctx context.Context, counted int64) error {
	const unitsEach = 3 // an item, the offer and its phone
	sameCard := offerRequest(0)
	sameCard.Buyer = "another"
	if _, err := s.sales.Order(ctx, benchSale, sameCard); !errors.Is(err, sale.ErrBuyerLimit) {
		return errors.Join(errors.New("a card passed its limit"), err)
	}
	return s.checkPaid(unitsEach, offerMeta)(ctx, counted)
}

// A call is an order with a limit by key, uses and meta, and then its payment.
func offerCheckouts(_ context.Context, s featureShop) (trial, error) {
	return trial{check: s.checkOffers, call: func(ctx context.Context, _ int, seq int64) (bool, error) {
		if _, err := s.sales.Order(ctx, benchSale, offerRequest(seq)); err != nil {
			return false, err
		}
		return true, s.pay(ctx, seq)
	}}, nil
}

func offerCheckoutsOverHTTP(_ context.Context, s featureShop) (trial, error) {
	server, err := startStockadeServer(s.env)
	if err != nil {
		return trial{}, err
	}
	return server.trial(s.env, func(c httpSender, seq int64) error {
		order := `{"buyer":"u#","id":"o#","lines":[{"sku":"` + featureSKU(seq) + `","quantity":1},{"sku":"offer","quantity":1}],` +
			`"keys":{"card":"card-u#"},"meta":` + string(offerMeta) + `}`
		_, err := c.send(httpOrderRoute, order, seq, `"state":"held"`)
		if err == nil {
			_, err = c.send(httpConfirmRoute, `{"buyer":"u#","id":"o#","payment_id":"pay-o#"}`, seq, `"state":"sold"`)
		}
		return err
	}, s.checkOffers), nil
}

// A call is an order with a hold of its own, an amendment, an extension and a payment.
func changingCarts(_ context.Context, s featureShop) (trial, error) {
	const amendedLines = 3
	return trial{check: s.checkPaid(amendedLines, nil), call: func(ctx context.Context, _ int, seq int64) (bool, error) {
		buyer, id := buyerName(seq), orderName(seq)
		order, err := s.sales.Order(ctx, benchSale, sale.Request{Buyer: buyer, ID: id, Lines: featureCart(seq, 1), Hold: 5 * time.Minute})
		if err == nil {
			_, err = s.sales.Amend(ctx, benchSale, sale.Amendment{Buyer: buyer, ID: id, Revision: order.Revision, Lines: featureCart(seq, amendedLines)})
		}
		if err == nil {
			_, err = s.sales.Extend(ctx, benchSale, buyer, id, time.Hour)
		}
		if err == nil {
			err = s.pay(ctx, seq)
		}
		return true, err
	}}, nil
}

// A call is an order and its payment.
func paidOrders(lines int64, meta json.RawMessage) func(context.Context, featureShop) (trial, error) {
	return func(_ context.Context, s featureShop) (trial, error) {
		return trial{check: s.checkPaid(lines, meta), call: func(ctx context.Context, _ int, seq int64) (bool, error) {
			req := sale.Request{Buyer: buyerName(seq), ID: orderName(seq), Lines: featureCart(seq, lines), Meta: meta}
			if _, err := s.sales.Order(ctx, benchSale, req); err != nil {
				return false, err
			}
			return true, s.pay(ctx, seq)
		}}, nil
	}
}

// checkCatalogue checks how many items the catalogue has, and their stock in all.
func (s featureShop) checkCatalogue(ctx context.Context, items, stock int64) error {
	current, err := s.sales.Summary(ctx, benchSale)
	declared := int64(len(s.spec.Items))
	return cmp.Or(checkHTTPCount("items are listed", current.Totals.Items-declared, items, err),
		checkHTTPCount("units are in stock", current.Totals.Stock-declared*plentyOfStock, stock, nil))
}

func (s featureShop) checkUnchanged(ctx context.Context, _ int64) error {
	return s.checkCatalogue(ctx, featureItems, featureItems*featureStock)
}

func itemPages(_ context.Context, s featureShop) (trial, error) {
	return trial{check: s.checkUnchanged, call: func(ctx context.Context, _ int, seq int64) (bool, error) {
		page, err := s.sales.Items(ctx, benchSale, sale.ItemQuery{Prefix: skuPrefix(seq)})
		return true, checkHTTPCount("items are on the page", int64(len(page.Items)), itemsPerPrefix, err)
	}}, nil
}

func itemPagesOverHTTP(_ context.Context, s featureShop) (trial, error) {
	server, err := startStockadeServer(s.env)
	if err != nil {
		return trial{}, err
	}
	return server.trial(s.env, func(c httpSender, seq int64) error {
		last := featureSKU(seq*itemsPerPrefix + itemsPerPrefix - 1)
		_, err := c.send("GET "+httpSalePath+"/items?prefix="+skuPrefix(seq), "", seq, last)
		return err
	}, s.checkUnchanged), nil
}

// Each caller counts an item of its own, and finds one more unit every time.
func itemCounts(_ context.Context, s featureShop) (trial, error) {
	return trial{
		call: func(ctx context.Context, caller int, seq int64) (bool, error) {
			count := sale.Count{ID: orderName(seq), SKU: featureSKU(int64(caller)), OnHand: featureStock + 1 + seq/int64(s.callers)}
			counted, err := s.sales.Count(ctx, benchSale, count)
			return !counted.Replayed, err
		},
		check: func(ctx context.Context, counted int64) error {
			return s.checkCatalogue(ctx, featureItems, featureItems*featureStock+counted)
		},
	}, nil
}

func (s featureShop) orderAsRegular(ctx context.Context, seq int64) (sale.Order, error) {
	return s.sales.Order(ctx, benchSale, sale.Request{Buyer: regularBuyer, ID: orderName(seq), Lines: featureCart(seq, 1)})
}

// sellLongHistory takes the sale's hold away, and sells one buyer many orders.
func (s *featureShop) sellLongHistory(ctx context.Context) error {
	s.spec.Hold = 0
	if err := s.apply(ctx); err != nil {
		return err
	}
	return forEachOrder(ctx, longHistory, defaultCallers, func(ctx context.Context, seq int64) (bool, error) {
		order, err := s.orderAsRegular(ctx, seq)
		return !order.Replayed, err
	})
}

func (s featureShop) checkHistory(ctx context.Context, _ int64) error {
	return s.checkSold(ctx, longHistory)
}

// timedOnce measures the milliseconds that work takes.
func timedOnce(work func(context.Context) error) func(context.Context) (outcome, error) {
	return func(ctx context.Context) (outcome, error) {
		began := time.Now()
		err := work(ctx)
		return outcome{counted: 1, value: time.Since(began).Seconds() * 1000}, err
	}
}

// It reads all of the buyer's orders, in pages of the default size.
func listingALongHistory(ctx context.Context, s featureShop) (trial, error) {
	err := s.sellLongHistory(ctx)
	return trial{check: s.checkHistory, run: timedOnce(func(ctx context.Context) error {
		var found int64
		for query := (sale.OrderQuery{Buyer: regularBuyer}); ; {
			page, err := s.sales.FindOrders(ctx, benchSale, query)
			found += int64(len(page.Orders))
			if query.Cursor = page.Next; err != nil || page.Next == "" {
				return checkHTTPCount("orders were listed", found, longHistory, err)
			}
		}
	})}, err
}

// It adds a limit, and places the buyer's next order, for which the earlier ones are counted.
func limitingALongHistory(ctx context.Context, s featureShop) (trial, error) {
	err := s.sellLongHistory(ctx)
	s.spec.Limits = append(s.spec.Limits, sale.Limit{Name: "for-ever", Max: longHistory + 1})
	return trial{
		run: timedOnce(func(ctx context.Context) error {
			err := s.apply(ctx)
			if err == nil {
				_, err = s.orderAsRegular(ctx, longHistory)
			}
			return err
		}),
		check: func(ctx context.Context, _ int64) error {
			if _, err := s.orderAsRegular(ctx, longHistory+1); !errors.Is(err, sale.ErrBuyerLimit) {
				return errors.Join(errors.New("the buyer passed the limit"), err)
			}
			return s.checkSold(ctx, longHistory+1)
		},
	}, err
}

func retiredReplays(ctx context.Context, s featureShop) (trial, error) {
	s.spec.Retain = time.Second
	if err := s.sellLongHistory(ctx); err != nil {
		return trial{}, err
	}
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		inRedis, err := s.sales.ScanOrders(ctx, benchSale, sale.Page{Limit: 1})
		if err != nil || time.Since(began) > clientTimeout {
			return trial{}, errors.Join(errors.New("the orders did not retire"), err)
		} else if len(inRedis.Orders) == 0 {
			break
		}
	}
	return trial{check: s.checkHistory, call: func(ctx context.Context, _ int, seq int64) (bool, error) {
		order, err := s.orderAsRegular(ctx, seq%longHistory)
		return order.Replayed, err
	}}, nil
}

// It runs `stockade sale import` on a file of new items.
func importingItems(_ context.Context, s featureShop) (trial, error) {
	const rows = 100_000
	file := []byte("sku,stock\n")
	for i := range rows {
		file = fmt.Appendf(file, "new-%d,1\n", i)
	}
	binary, err := stockadeBinary()
	return trial{
		run: timedOnce(func(ctx context.Context) error {
			cmd := exec.CommandContext(ctx, binary, "sale", "import", benchSale, "-", "--redis", s.url, "--db", s.dsn)
			cmd.Stdin = strings.NewReader(string(file))
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		}),
		check: func(ctx context.Context, _ int64) error {
			return s.checkCatalogue(ctx, featureItems+rows, featureItems*featureStock+rows)
		},
	}, err
}
