package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stockade-go/stockade/internal/cli/shoptraffic"
	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/sale"
)

// buyer shops in one sale under many names, or keeps its shop.
type buyer struct {
	*caller
	sales *sale.Sales
	spec  sale.Spec
	carts *shoptraffic.Stream
	// offer is the SKU that this worker's shopkeeper listed last.
	offer *atomic.Pointer[string]

	// asked is when the last call began, and began when the first did that it depends on.
	asked, began time.Time
	errands      []errand
}

// errand is something that a buyer comes back to do.
type errand struct {
	due, began time.Time
	run        func()
}

func (w *worker) newBuyer(sales *sale.Sales, spec sale.Spec, offer *atomic.Pointer[string]) *buyer {
	w.buyers++
	c := w.caller("b", w.buyers)
	return &buyer{caller: c, sales: sales, spec: spec, offer: offer, carts: shop.Stream(c.Int())}
}

func (b *buyer) later(due time.Time, run func()) {
	b.errands = append(b.errands, errand{due, b.began, run})
}

func (b *buyer) shop(ctx context.Context) {
	for {
		b.began = time.Now()
		due := slices.IndexFunc(b.errands, func(e errand) bool { return e.due.Before(b.began) })
		switch {
		case due >= 0:
			next := b.errands[due]
			b.errands, b.began = slices.Delete(b.errands, due, due+1), next.began
			next.run()
			continue
		case b.oneIn(20):
			b.grant(ctx)
		case b.oneIn(2):
			b.rush(ctx)
		default:
			b.checkOut(ctx, b.newRequest())
		}
		// Without a rest, buyers would leave a rebuild no share of the cores.
		b.awaitBeat(1 + b.IntN(8))
	}
}

// browse reads items, as a shop's pages do far more often than anyone orders.
func (b *buyer) browse(ctx context.Context) {
	for service := b.spec.Name + reading; ; {
		b.awaitBeat(1)
		sku := scarce
		if !b.oneIn(4) {
			sku = shop.SKUs()[b.IntN(len(shop.SKUs()))]
		}
		b.began = time.Now()
		item, err := b.sales.Item(ctx, b.spec.Name, sku)
		if !b.answered(service, err) || !b.expect(err, "reading an item") {
			continue
		}
		addsUp := item.Stock == item.Available+item.Held+item.Sold-item.Short && min(item.Available, item.Held, item.Sold) >= 0
		if item.SKU != sku || !addsUp || sku != scarce && item.Stock != endless {
			b.wrong("reading %s gave %+v", sku, item)
		}
	}
}

// comeTooLate keeps ordering an item that is sold out, as most of a flash sale's crowd does.
func (b *buyer) comeTooLate(ctx context.Context) {
	req := sale.Request{Buyer: b.newID(), ID: "late", Lines: []sale.Line{{SKU: gone, Quantity: 1}}}
	for service := b.spec.Name + soldOut; ; {
		b.awaitBeat(1)
		b.began = time.Now()
		if _, err := b.sales.Order(ctx, b.spec.Name, req); b.answered(service, err) && !errors.Is(err, sale.ErrSoldOut) {
			b.wrong("an order of an item without stock gave the error %v", err)
		}
	}
}

// shopOnce never repeats a call, so each order must be in at most one of the sales that have had the name.
func (b *buyer) shopOnce(ctx context.Context) {
	for ; ; b.awaitBeat(3) {
		req := PlainOrder(b.newID())
		b.asked = time.Now()
		order, err := b.sales.Order(ctx, b.spec.Name, req)
		switch answered := b.answered(b.spec.Name, err); {
		case isUnknown(err):
		case answered && b.expect(err, "an order", sale.ErrUnknownSale):
			b.told(b.spec.Name, order, b.asked)
		default:
			b.toldNotPlaced(history.OrderKey{Sale: b.spec.Name, Buyer: req.Buyer, ID: req.ID}, b.asked)
		}
	}
}

// insist repeats a call until it is done or refused.
func insist[T any](b *buyer, call func() (T, error)) (T, error) {
	for b.asked = time.Now(); ; {
		if result, err := call(); b.answered(b.spec.Name, err) {
			return result, err
		}
	}
}

// wrong reports an answer that cannot be right, unless a write-behind sale has lost what led up to it.
func (b *buyer) wrong(format string, args ...any) {
	span := history.Since(b.began)
	violation := history.Violation{Kind: history.WrongAnswer, Text: fmt.Sprintf("in %s, %s, ", b.spec.Name, span) + fmt.Sprintf(format, args...)}
	if b.spec.Durability == sale.WriteBehind {
		violation.Unless, violation.WriteBehind = &span, true
	}
	b.note(func(batch *history.Batch) { batch.Surprises = append(batch.Surprises, violation) })
}

// expect reports whether a call was done. An error that is not among the refusals is a violation.
func (b *buyer) expect(err error, call string, refusals ...error) bool {
	if err == nil {
		return true
	}
	expected := slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
	if refusal, ok := errors.AsType[*sale.RefusalError](err); ok {
		expected = expected && !slices.ContainsFunc(refusal.Short, func(line sale.Line) bool { return line.SKU != scarce && !isOffer(line.SKU) })
	}
	if !expected {
		b.wrong("%s gave: %v", call, err)
	}
	return false
}

const offerPrefix = "offer-"

func isOffer(sku string) bool { return strings.HasPrefix(sku, offerPrefix) }

func (w *worker) toldNotPlaced(key history.OrderKey, asked time.Time) {
	told := history.Order{Key: key, Call: history.Since(asked)}
	w.note(func(batch *history.Batch) { batch.Orders = append(batch.Orders, told) })
}

func (w *worker) told(saleName string, order sale.Order, asked time.Time) {
	told := history.Order{
		Key:   history.OrderKey{Sale: saleName, Buyer: order.Buyer, ID: order.ID},
		State: order.State, Revision: order.Revision, Digest: history.Digest(&order), Call: history.Since(asked),
	}
	w.note(func(batch *history.Batch) { batch.Orders = append(batch.Orders, told) })
}
