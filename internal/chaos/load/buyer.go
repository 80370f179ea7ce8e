package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/chaos/history"
	"github.com/stockade-go/stockade/sale"
)

const (
	plentiful = "socks"
	scarce    = "phone" // sells out again after each restock
	wallet    = "wallet"
	points    = "points"

	holdTime = 500 * time.Millisecond
	// regulars are the buyers whom all callers share, and who run into their limits.
	regulars = 2000
)

var items = []sale.ItemSpec{{SKU: plentiful, Stock: 1_000_000_000}, {SKU: scarce, Stock: 200}}

// Sales are all Committed.
var Sales = []sale.Spec{
	{Name: "instant", Items: items, PerBuyer: 6},
	{Name: "held", Items: items, PerBuyer: 6, Hold: holdTime},
	{Name: "sharded", Items: items, PerBuyer: 6, Hold: holdTime, Shards: 3},
}

// buyer shops in one sale under many names.
type buyer struct {
	*caller
	sales *sale.Sales
	spec  sale.Spec
	// unpaid are holds that it will pay for after their deadlines.
	unpaid []sale.Order
}

func (b *buyer) shop(ctx context.Context) {
	for {
		switch roll := b.IntN(1000); {
		case len(b.unpaid) > 0 && time.Now().After(b.unpaid[0].ExpiresAt):
			b.confirm(ctx, b.unpaid[0])
			b.unpaid = b.unpaid[1:]
		case roll < 1:
			_, err := insist(b, func() (sale.Sale, error) { return b.sales.Apply(ctx, b.spec) })
			b.expect(err, "applying the spec again")
		case roll < 10:
			restock := sale.Restock{ID: b.newID(), SKU: scarce, Quantity: 1 + b.Int64N(20)}
			_, err := insist(b, func() (sale.Restocked, error) { return b.sales.Restock(ctx, b.spec.Name, restock) })
			b.changed(restock.ID, restock.Quantity, err)
		case roll < 50:
			grant := sale.Grant{Buyer: b.regular(), ID: b.newID(), Balance: wallet, Amount: 1 + b.Int64N(100)}
			_, err := insist(b, func() (sale.Granted, error) { return b.sales.Grant(ctx, b.spec.Name, grant) })
			b.changed(grant.ID, grant.Amount, err)
		default:
			if order, placed := b.place(ctx, b.newRequest()); placed {
				b.followUp(ctx, order)
			}
		}
	}
}

func (b *buyer) regular() string { return fmt.Sprint("regular", b.IntN(regulars)) }

func (b *buyer) newRequest() sale.Request {
	req := sale.Request{Buyer: b.newID(), ID: b.newID(), Lines: []sale.Line{{SKU: plentiful, Quantity: 1 + b.Int64N(2)}}}
	if b.oneIn(5) {
		req.Lines = append(req.Lines, sale.Line{SKU: scarce, Quantity: 1 + b.Int64N(2)})
	}
	if b.oneIn(3) {
		if req.Buyer = b.regular(); b.oneIn(2) {
			req.Debits = []sale.Amount{{Balance: wallet, Amount: 1 + b.Int64N(40)}}
			req.Credits = []sale.Amount{{Balance: points, Amount: 5}}
		}
	}
	return req
}

// insist repeats a call until it is done or refused.
func insist[T any](b *buyer, call func() (T, error)) (T, error) {
	for {
		if result, err := call(); b.answered(b.spec.Name, err) {
			return result, err
		}
	}
}

// expect reports whether a call was done. An error that is not among the refusals is a violation.
func (b *buyer) expect(err error, call string, refusals ...error) bool {
	refusal, _ := errors.AsType[*sale.RefusalError](err)
	if err != nil && (refusal == nil || refusal.Name == plentiful || !slices.Contains(refusals, refusal.Reason)) {
		b.surprise(history.WrongAnswer, nil, "%s in %s: %v", call, b.spec.Name, err)
	}
	return err == nil
}

func (b *buyer) changed(id string, amount int64, err error) {
	if b.expect(err, "a grant or restock") {
		b.note(func(batch *history.Batch) {
			batch.Changes = append(batch.Changes, history.Change{Sale: b.spec.Name, ID: id, Amount: amount})
		})
	}
}

func (w *worker) toldNotPlaced(key history.OrderKey, asked time.Time) {
	told := history.Order{Key: key, Call: &history.Span{From: asked, To: time.Now()}}
	w.note(func(batch *history.Batch) { batch.Orders = append(batch.Orders, told) })
}

func (w *worker) told(saleName string, order sale.Order) {
	told := history.Order{
		Key:   history.OrderKey{Sale: saleName, Buyer: order.Buyer, ID: order.ID},
		State: order.State, Revision: order.Revision, CreatedMS: order.CreatedAt.UnixMilli(), Units: history.Units(order),
	}
	w.note(func(batch *history.Batch) { batch.Orders = append(batch.Orders, told) })
}

var orderRefusals = []error{sale.ErrSoldOut, sale.ErrBuyerLimit, sale.ErrInsufficientBalance}

func (b *buyer) place(ctx context.Context, req sale.Request) (sale.Order, bool) {
	firstCtx, asked := ctx, time.Now()
	if b.oneIn(10) { // An impatient caller leaves in the middle of whatever goes wrong.
		var cancel context.CancelFunc
		firstCtx, cancel = context.WithTimeout(ctx, time.Duration(1+b.IntN(300))*time.Millisecond)
		defer cancel()
	}
	order, err := b.sales.Order(firstCtx, b.spec.Name, req)
	answered := b.answered(b.spec.Name, err)
	switch {
	case errors.Is(err, stockade.ErrOutcomeUnknown):
		return b.settle(ctx, req)
	case !answered || !b.expect(err, "an order", orderRefusals...):
		b.toldNotPlaced(history.OrderKey{Sale: b.spec.Name, Buyer: req.Buyer, ID: req.ID}, asked)
		return order, false
	}
	if b.told(b.spec.Name, order); b.oneIn(20) {
		again, err := insist(b, func() (sale.Order, error) { return b.sales.Order(ctx, b.spec.Name, req) })
		if b.expect(err, "a replay") {
			b.told(b.spec.Name, again)
		}
	}
	return order, true
}

// settle ends the doubt about an order, by repeating it or by cancelling it.
func (b *buyer) settle(ctx context.Context, req sale.Request) (sale.Order, bool) {
	if b.oneIn(2) {
		order, err := insist(b, func() (sale.Order, error) { return b.sales.Order(ctx, b.spec.Name, req) })
		if b.expect(err, "a repeated order", orderRefusals...) {
			b.told(b.spec.Name, order)
			return order, true
		}
	}
	b.cancel(ctx, sale.Order{Buyer: req.Buyer, ID: req.ID}, sale.ErrWrongState)
	return sale.Order{}, false
}

func (b *buyer) followUp(ctx context.Context, order sale.Order) {
	if b.oneIn(10) {
		found, err := insist(b, func() (sale.Order, error) { return b.sales.Lookup(ctx, b.spec.Name, order.Buyer, order.ID) })
		if b.expect(err, "a lookup") && found.Revision < order.Revision {
			b.surprise(history.WrongAnswer, nil, "a lookup gave %+v after %+v", found, order)
		}
	}
	switch roll := b.IntN(100); {
	case order.State == sale.Sold:
		b.maybeRefund(ctx, order)
	case roll < 60:
		b.confirm(ctx, order)
	case roll < 80:
		b.cancel(ctx, order)
	case roll < 90:
		b.unpaid = append(b.unpaid, order)
	}
}

func (b *buyer) confirm(ctx context.Context, held sale.Order) {
	order, err := insist(b, func() (sale.Order, error) { return b.sales.Confirm(ctx, b.spec.Name, held.Buyer, held.ID) })
	if b.expect(err, "a confirm", sale.ErrRefundDue); order.State != "" {
		b.told(b.spec.Name, order)
	}
	if order.State == sale.Sold {
		b.maybeRefund(ctx, order)
	}
}

func (b *buyer) cancel(ctx context.Context, held sale.Order, refusals ...error) {
	order, err := insist(b, func() (sale.Order, error) { return b.sales.Cancel(ctx, b.spec.Name, held.Buyer, held.ID) })
	if b.expect(err, "a cancel", refusals...) {
		b.told(b.spec.Name, order)
	}
}

func (b *buyer) maybeRefund(ctx context.Context, sold sale.Order) {
	if !b.oneIn(6) {
		return
	}
	refund := sale.Refund{Buyer: sold.Buyer, ID: sold.ID, RefundID: b.newID(), Restock: b.oneIn(2)}
	if b.oneIn(2) {
		refund.Lines = []sale.Line{{SKU: sold.Lines[0].SKU, Quantity: 1}}
	}
	refund.All = refund.Lines == nil
	order, err := insist(b, func() (sale.Order, error) { return b.sales.Refund(ctx, b.spec.Name, refund) })
	if b.expect(err, "a refund") {
		b.told(b.spec.Name, order)
	}
}
