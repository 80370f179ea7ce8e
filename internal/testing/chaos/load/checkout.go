package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stockade-go/stockade"
	"github.com/stockade-go/stockade/internal/testing/chaos/history"
	"github.com/stockade-go/stockade/sale"
)

// newRequest returns a cart of a regular or a newcomer.
func (b *buyer) newRequest() sale.Request {
	req := b.carts.Next().Request
	if !b.oneIn(3) {
		req.Buyer, req.Debits = b.newID(), nil
	}
	if req.Debits != nil {
		req.Credits = []sale.Amount{{Balance: points, Amount: 5}}
	}
	if b.oneIn(8) {
		req.Hold = holdTime/2 + time.Duration(b.Int64N(holdTime.Milliseconds()))*time.Millisecond
	}
	switch offer := b.offer.Load(); {
	case b.oneIn(25):
		req.Lines, req.Credits = nil, []sale.Amount{{Balance: points, Amount: 1}}
	case b.oneIn(5):
		b.addScarce(&req)
	case b.oneIn(10) && offer != nil:
		req.Lines = append(req.Lines, sale.Line{SKU: *offer, Quantity: 1})
	}
	return req
}

func (b *buyer) addScarce(req *sale.Request) {
	req.Lines = append(req.Lines, sale.Line{SKU: []string{scarce, bundle}[b.IntN(2)], Quantity: 1 + b.Int64N(2)})
	// Cards go out of use, or they would all be at their limit.
	number := fmt.Sprint(time.Now().Unix()/4, "-", b.IntN(200))
	req.Keys, req.Meta = map[string]string{card: number}, fmt.Appendf(nil, `{%q:%q}`, card, number)
}

// rush is one of a flash sale's crowd, who ask for the scarce item alone and are mostly refused.
func (b *buyer) rush(ctx context.Context) {
	req := sale.Request{Buyer: b.newID(), ID: "rush"}
	b.addScarce(&req)
	b.checkOut(ctx, req)
}

// refusalsOf returns those that a request may get.
func refusalsOf(req sale.Request) []error {
	refusals := []error{sale.ErrSoldOut}
	if isRegular := len(req.Buyer) == len(shop.WalletOwners()[0]); isRegular || req.Keys != nil {
		refusals = append(refusals, sale.ErrBuyerLimit)
	}
	if req.Debits != nil {
		refusals = append(refusals, sale.ErrInsufficientBalance)
	}
	if slices.ContainsFunc(req.Lines, func(line sale.Line) bool { return isOffer(line.SKU) }) {
		refusals = append(refusals, sale.ErrUnknownItem)
	}
	return refusals
}

func isUnknown(err error) bool { return errors.Is(err, stockade.ErrOutcomeUnknown) }

// change insists on a call that answers with an order, and reports whether it was done.
func (b *buyer) change(name string, call func() (sale.Order, error), refusals ...error) (sale.Order, bool) {
	order, err := insist(b, call)
	done := b.expect(err, name, refusals...)
	if done || errors.Is(err, sale.ErrRefundDue) {
		b.told(b.spec.Name, order, b.asked)
	}
	return order, done
}

func (b *buyer) checkOut(ctx context.Context, req sale.Request) {
	order, placed := b.place(ctx, req)
	if !placed {
		return
	}
	hold := cmp.Or(req.Hold, b.spec.Hold)
	if !hasTerms(order, req.Lines, req.Debits, req.Credits) || !bytes.Equal(order.Meta, req.Meta) || hold > 0 && holdOf(order) != hold {
		b.wrong("%+v gave %+v", req, order)
	}
	if order.State == sale.Held && b.oneIn(10) {
		order = b.extend(ctx, order)
	}
	if order.State == sale.Held && b.oneIn(10) {
		order = b.amend(ctx, req, order)
	}
	if b.oneIn(10) {
		b.revisit(ctx, req, order)
	}
	if b.oneIn(10) {
		b.later(time.Now().Add(afterRetiring), func() { b.revisit(ctx, req, order) })
	}
	switch roll := b.IntN(100); {
	case order.State == sale.Sold:
		b.maybeRefund(ctx, order)
	case roll < 65:
		b.pay(ctx, order)
	case roll < 80:
		b.cancel(ctx, order)
	case roll < 86:
		b.later(order.ExpiresAt, func() { b.pay(ctx, order) })
	case roll < 92:
		b.later(order.ExpiresAt.Add(afterRetiring), func() { b.pay(ctx, order) })
	}
}

func holdOf(order sale.Order) time.Duration { return order.ExpiresAt.Sub(order.CreatedAt) }

func hasTerms(order sale.Order, lines []sale.Line, debits, credits []sale.Amount) bool {
	sorted := slices.SortedFunc(slices.Values(lines), func(a, b sale.Line) int { return cmp.Compare(a.SKU, b.SKU) })
	return slices.Equal(order.Lines, sorted) && slices.Equal(order.Debits, debits) && slices.Equal(order.Credits, credits)
}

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
	case isUnknown(err):
		return b.settle(ctx, req)
	case !answered || !b.expect(err, "an order", refusalsOf(req)...):
		b.toldNotPlaced(history.OrderKey{Sale: b.spec.Name, Buyer: req.Buyer, ID: req.ID}, asked)
		return order, false
	}
	b.told(b.spec.Name, order, asked)
	return order, true
}

// settle ends the doubt about an order, by repeating it or by cancelling it.
func (b *buyer) settle(ctx context.Context, req sale.Request) (sale.Order, bool) {
	if b.oneIn(2) {
		repeat := func() (sale.Order, error) { return b.sales.Order(ctx, b.spec.Name, req) }
		if order, placed := b.change("a repeated order", repeat, refusalsOf(req)...); placed {
			return order, true
		}
	}
	b.cancel(ctx, sale.Order{Buyer: req.Buyer, ID: req.ID}, sale.ErrWrongState)
	return sale.Order{}, false
}

// revisit replays an order or looks it up.
func (b *buyer) revisit(ctx context.Context, req sale.Request, order sale.Order) {
	name, call := "a lookup", func() (sale.Order, error) { return b.sales.Lookup(ctx, b.spec.Name, req.Buyer, req.ID) }
	replays := b.oneIn(2)
	if replays {
		name, call = "a replay", func() (sale.Order, error) { return b.sales.Order(ctx, b.spec.Name, req) }
	}
	if found, done := b.change(name, call); done && (found.Revision < order.Revision || replays && !found.Replayed) {
		b.wrong("%s gave %+v after %+v", name, found, order)
	}
}

func (b *buyer) extend(ctx context.Context, held sale.Order) sale.Order {
	extend := func() (sale.Order, error) { return b.sales.Extend(ctx, b.spec.Name, held.Buyer, held.ID, maxHold) }
	order, done := b.change("an extension", extend, sale.ErrWrongState)
	if !done {
		return held
	} else if holdOf(order) != maxHold {
		b.wrong("an extension gave %+v", order)
	}
	return order
}

func (b *buyer) amend(ctx context.Context, req sale.Request, held sale.Order) sale.Order {
	change := sale.Amendment{Buyer: held.Buyer, ID: held.ID, Revision: held.Revision, Lines: b.carts.Next().Lines, Credits: held.Credits}
	if req.Keys != nil {
		change.Lines = append(change.Lines, sale.Line{SKU: scarce, Quantity: 1 + b.Int64N(3)})
	}
	if held.Debits != nil {
		change.Debits = []sale.Amount{{Balance: wallet, Amount: 1 + b.Int64N(2*held.Debits[0].Amount)}}
	}
	amend := func() (sale.Order, error) { return b.sales.Amend(ctx, b.spec.Name, change) }
	order, done := b.change("an amendment", amend, append(refusalsOf(req), sale.ErrWrongState)...)
	if !done {
		return held
	} else if !hasTerms(order, change.Lines, change.Debits, change.Credits) {
		b.wrong("%+v gave %+v", change, order)
	}
	return order
}

// pay confirms an order, and returns the payment if that came too late.
func (b *buyer) pay(ctx context.Context, held sale.Order) {
	confirm := func(paymentID string, refusals ...error) (sale.Order, bool) {
		payment := sale.Payment{Buyer: held.Buyer, ID: held.ID, PaymentID: paymentID}
		return b.change("a payment", func() (sale.Order, error) { return b.sales.ConfirmPayment(ctx, b.spec.Name, payment) }, refusals...)
	}
	var order sale.Order
	if b.oneIn(2) {
		order, _ = confirm("", sale.ErrRefundDue)
	}
	if order.State == "" || b.oneIn(10) {
		paymentID := b.newID()
		if order, _ = confirm(paymentID, sale.ErrRefundDue); order.PaymentID != paymentID {
			b.wrong("the payment %s gave %+v", paymentID, order)
		}
	}
	if order.PaymentID != "" && b.oneIn(10) {
		if again, done := confirm(b.newID(), sale.ErrAlreadyPaid); done {
			b.wrong("a second payment gave %+v", again)
		}
	}
	switch order.State {
	case sale.Sold:
		b.maybeRefund(ctx, order)
	case sale.RefundDue:
		b.change("marking as repaid", func() (sale.Order, error) { return b.sales.MarkRepaid(ctx, b.spec.Name, held.Buyer, held.ID) })
	}
}

func (b *buyer) cancel(ctx context.Context, held sale.Order, refusals ...error) {
	b.change("a cancel", func() (sale.Order, error) { return b.sales.Cancel(ctx, b.spec.Name, held.Buyer, held.ID) }, refusals...)
}

func (b *buyer) maybeRefund(ctx context.Context, sold sale.Order) {
	if !b.oneIn(8) {
		return
	}
	refund := sale.Refund{Buyer: sold.Buyer, ID: sold.ID, RefundID: b.newID(), Restock: b.oneIn(2)}
	if len(sold.Lines) > 0 && b.oneIn(2) {
		refund.Lines = []sale.Line{{SKU: sold.Lines[0].SKU, Quantity: 1}}
	}
	refund.All = refund.Lines == nil
	ask := func() {
		b.change("a refund", func() (sale.Order, error) { return b.sales.Refund(ctx, b.spec.Name, refund) })
	}
	// It comes at once, after the order has retired, or both, when the second is a replay.
	when := b.IntN(3)
	if when != 0 {
		ask()
	}
	if when != 1 {
		b.later(time.Now().Add(afterRetiring), ask)
	}
}
