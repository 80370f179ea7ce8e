package sale

import (
	"cmp"
	"context"
	"time"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// changeOrder runs a request whose answer is the order.
func (s *Sales) changeOrder(ctx context.Context, sale string, req shard.Request, weight int) (order Order, err error) {
	if err := checkOrderKey(req.Buyer, req.ID); err != nil {
		return order, err
	}
	ans, err := s.do(ctx, sale, &req, weight)
	if err != nil {
		return order, err
	}
	values := ans.Values()
	err = readOrder(req.Buyer, values.Text(), ans, &order)
	s.carts.note(len(order.Lines))
	return order, err
}

// Confirm sells a held order, whatever the sale's window or pause. An expired
// order is sold if it still fits the limits, the stock and the balances.
// Otherwise it becomes RefundDue, and is returned with ErrRefundDue.
func (s *Sales) Confirm(ctx context.Context, sale, buyer, id string) (Order, error) {
	return s.ConfirmPayment(ctx, sale, Payment{Buyer: buyer, ID: id})
}

// ConfirmPayment is Confirm, and records the payment's id if there is one. The same payment again
// is a replay. Another for an order that has had one is ErrAlreadyPaid: return it.
func (s *Sales) ConfirmPayment(ctx context.Context, sale string, payment Payment) (_ Order, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.confirm", sale)
	defer op.End(&err)
	if payment.PaymentID != "" {
		if err := checkName("the payment's id", payment.PaymentID); err != nil {
			return Order{}, err
		}
	}
	order, err := s.changeOrder(ctx, sale, shard.Request{Action: shard.Confirm, Buyer: payment.Buyer, ID: payment.ID, First: payment.PaymentID}, s.carts.usual())
	if order.State == RefundDue || order.State == Repaid {
		err = &RefusalError{Reason: ErrRefundDue}
	}
	return order, err
}

// MarkRepaid records that the payment of a RefundDue order has been returned. Any other state but Repaid is ErrWrongState.
func (s *Sales) MarkRepaid(ctx context.Context, sale, buyer, id string) (_ Order, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.mark_repaid", sale)
	defer op.End(&err)
	return s.changeOrder(ctx, sale, shard.Request{Action: shard.MarkRepaid, Buyer: buyer, ID: id}, s.carts.usual())
}

// Cancel ends a held or expired order. A sold one is ErrWrongState: refund it.
// Cancelling an order that does not exist blocks its ID, so Cancel settles an
// order whose outcome is unknown.
func (s *Sales) Cancel(ctx context.Context, sale, buyer, id string) (_ Order, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.cancel", sale)
	defer op.End(&err)
	return s.changeOrder(ctx, sale, shard.Request{Action: shard.Cancel, Buyer: buyer, ID: id}, s.carts.usual())
}

// Extend lengthens the hold of a held order, up to the sale's MaxHold. The hold is the whole of it, from
// the order's creation, so the call is safe to repeat. One that is no longer than the order has is a replay.
func (s *Sales) Extend(ctx context.Context, sale, buyer, id string, hold time.Duration) (_ Order, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.extend", sale)
	defer op.End(&err)
	if hold == 0 {
		return Order{}, engine.Invalidf("hold is missing")
	} else if err := checkHold("hold", hold); err != nil {
		return Order{}, err
	}
	return s.changeOrder(ctx, sale, shard.Request{Action: shard.Extend, Buyer: buyer, ID: id, Number: hold.Milliseconds()}, s.carts.usual())
}

// Amend replaces all of a held order's lines and amounts at once, and keeps its deadline. If the new ones do
// not fit, the old hold stands. What it already has need not be on sale any more. The request that placed
// the order stays a valid replay. An order that is at another revision is ErrStaleRevision.
func (s *Sales) Amend(ctx context.Context, sale string, amendment Amendment) (_ Order, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.amend", sale)
	defer op.End(&err)
	t, err := newTerms(amendment.Lines, amendment.Debits, amendment.Credits)
	if err = cmp.Or(err, checkRange("the revision", amendment.Revision, 1, 1<<24-1)); err != nil {
		return Order{}, err
	} else if t.empty() {
		return Order{}, engine.Invalidf("the amendment has no lines, debits or credits; to empty an order, cancel it")
	}
	req := shard.Request{Action: shard.Amend, Buyer: amendment.Buyer, ID: amendment.ID, First: t.encode(), Number: amendment.Revision}
	return s.changeOrder(ctx, sale, req, 3*(s.carts.usual()+t.weight()))
}

// Refund undoes a sold order, or part of it. Without Restock the units stay
// sold and still count towards limits.
func (s *Sales) Refund(ctx context.Context, sale string, refund Refund) (_ Order, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.refund", sale)
	defer op.End(&err)
	t, err := newTerms(refund.Lines, refund.Debits, refund.Credits)
	switch err = cmp.Or(checkOrderKey(refund.Buyer, refund.ID), checkName("the refund's id", refund.RefundID), err); {
	case err != nil:
		return Order{}, err
	case refund.All && !t.empty():
		return Order{}, engine.Invalidf("a refund of all cannot also have lines, debits or credits")
	case !refund.All && t.empty(): // A selection that came out empty does not mean the whole order.
		return Order{}, engine.Invalidf("lines names nothing to refund; to refund all that remains, set all")
	}
	req := shard.Request{
		Action: shard.Refund, Buyer: refund.Buyer, ID: refund.ID,
		First: refund.RefundID, Second: codec.RefundRequest(refund.Restock, refund.All, t.tally()),
	}
	return s.changeOrder(ctx, sale, req, 2*s.carts.usual()+t.weight())
}
