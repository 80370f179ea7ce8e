package sale

import (
	"cmp"
	"context"
	"slices"

	"github.com/stockade-go/stockade/internal/engine"
)

// Order places an order. The checks run in this order: replay, window and
// pause, limits, stock, balances. A refusal is not stored, so the same ID may
// succeed later.
//
// Repeating an accepted request returns the order's current state, which may
// be Expired or Cancelled. Other terms under the same ID are ErrIDConflict.
func (s *Sales) Order(ctx context.Context, sale string, req Request) (order Order, err error) {
	order, err = s.order(ctx, sale, &req)
	if s.onOrder != nil {
		s.reportOrder(sale, order.Replayed, err)
	}
	return order, err
}

func (s *Sales) reportOrder(sale string, replayed bool, err error) {
	if _, exists := s.views.Load(sale); !exists {
		return
	}
	switch {
	case err != nil:
		s.onOrder(sale, cmp.Or(engine.Code(err), "abandoned"))
	case replayed:
		s.onOrder(sale, "replayed")
	default:
		s.onOrder(sale, "accepted")
	}
}

func (s *Sales) order(ctx context.Context, sale string, req *Request) (Order, error) {
	terms, err := canonicalTerms(req.Lines, req.Debits, req.Credits)
	if err := cmp.Or(checkOrderKey(req.Buyer, req.ID), err); err != nil {
		return Order{}, err
	}
	if len(terms.Lines) == 0 {
		return Order{}, engine.Invalidf("the order has no lines")
	}
	how := manner{op: s.ops.order, weight: len(terms.Lines) + 2*(len(terms.Debits)+len(terms.Credits))}
	placing := request{buyer: req.Buyer, id: req.ID, terms: formatTerms(terms), lineCount: int32(len(terms.Lines))} //nolint:gosec // At most maxLines.

	var ans answer
	err = s.with(ctx, sale, func(v *view) (err error) {
		sh := v.shardOf(req.Buyer)
		for patience := (patience{}); ; {
			if ans, err = sh.call(ctx, &how, placing); err != nil || len(v.shards) == 1 || !ans.soldOut() {
				return err
			}
			if err := cmp.Or(patience.wait(ctx, sh, stockKeepsMoving), sh.gather(ctx, terms.Lines)); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return Order{}, err
	}
	if ans.refused() {
		return Order{}, refusal(ans.text())
	}

	// One allocation serves both lists.
	count := len(terms.Lines)
	lines := append(append(make([]Line, 0, 2*count), terms.Lines...), terms.Lines...)
	for i, left := range ans.values[len(ans.values)-count:] {
		lines[count+i].Quantity = integer(left)
	}
	if ans.text() != "" {
		order, err := changedOrder(req.Buyer, req.ID, ans)
		order.Left = lines[count:]
		return order, err
	}
	order := Order{
		Buyer: req.Buyer, ID: req.ID, State: Sold, Revision: 1, Lines: lines[:count:count], Left: lines[count:],
		Debits: slices.Clone(terms.Debits), Credits: slices.Clone(terms.Credits),
	}
	if order.setTimes(ans.nowMS, ans.holdMS); ans.holdMS > 0 {
		order.State = Held
	}
	return order, nil
}

// changedOrder reads '+' or '=' and a record, or a refusal.
func changedOrder(buyer, id string, ans answer) (Order, error) {
	if ans.refused() {
		return Order{}, refusal(ans.text())
	}
	order, err := parseOrder(buyer+"\t"+id, ans.text()[1:])
	order.Replayed = ans.text()[0] == '='
	return order, err
}

// change runs an action of lua/change.lua.
func (sh *shard) change(ctx context.Context, action, buyer, id, detail string) (answer, error) {
	// An order's size is not known here, so the weight allows for a few lines.
	return sh.call(ctx, &manner{op: sh.sales.ops.change, weight: 3}, request{args: []string{action, buyer, id, detail}})
}

// changeOrder runs an action that needs no other shard.
func (s *Sales) changeOrder(ctx context.Context, sale, action, buyer, id, detail string) (order Order, err error) {
	err = s.with(ctx, sale, func(v *view) error {
		ans, err := v.shardOf(buyer).change(ctx, action, buyer, id, detail)
		if err == nil {
			order, err = changedOrder(buyer, id, ans)
		}
		return err
	})
	return order, err
}

// Confirm sells a held order, whatever the sale's window or pause. An expired
// order is sold if it still fits the limits, the stock and the balances.
// Otherwise it becomes RefundDue for good, and is returned with ErrRefundDue.
func (s *Sales) Confirm(ctx context.Context, sale, buyer, id string) (order Order, err error) {
	if err := checkOrderKey(buyer, id); err != nil {
		return Order{}, err
	}
	err = s.with(ctx, sale, func(v *view) error {
		ans, err := v.shardOf(buyer).confirm(ctx, buyer, id)
		if err == nil {
			order, err = changedOrder(buyer, id, ans)
		}
		return err
	})
	if order.State == RefundDue {
		err = &RefusalError{Reason: ErrRefundDue}
	}
	return order, err
}

// confirm lets a late payment fail for lack of stock only if the whole sale lacks it.
func (sh *shard) confirm(ctx context.Context, buyer, id string) (answer, error) {
	detail := ""
	if len(sh.view.shards) > 1 {
		detail = "ask"
	}
	for patience := (patience{}); ; {
		ans, err := sh.change(ctx, "confirm", buyer, id, detail)
		if err != nil || !ans.soldOut() {
			return ans, err
		}
		order, err := sh.lookup(ctx, buyer, id)
		if err == nil {
			err = cmp.Or(patience.wait(ctx, sh, stockKeepsMoving), sh.gather(ctx, order.Lines))
		}
		if engine.Code(err) == "sold_out" {
			detail = ""
		} else if err != nil {
			return ans, err
		}
	}
}

// Cancel ends a held or expired order. A sold one is ErrWrongState: refund it.
// Cancelling an order that does not exist blocks its ID, so Cancel settles an
// order whose outcome is unknown.
func (s *Sales) Cancel(ctx context.Context, sale, buyer, id string) (Order, error) {
	if err := checkOrderKey(buyer, id); err != nil {
		return Order{}, err
	}
	return s.changeOrder(ctx, sale, "cancel", buyer, id, "")
}

// Refund undoes a sold order, or part of it. Without Restock the units stay
// sold and still count towards the buyer's limits.
func (s *Sales) Refund(ctx context.Context, sale string, refund Refund) (Order, error) {
	terms, err := canonicalTerms(refund.Lines, refund.Debits, refund.Credits)
	if err := cmp.Or(checkOrderKey(refund.Buyer, refund.ID), checkName("the refund's id", refund.RefundID), err); err != nil {
		return Order{}, err
	}
	return s.changeOrder(ctx, sale, "refund", refund.Buyer, refund.ID, refund.RefundID+"\t"+flag(refund.Restock)+formatTerms(terms))
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}
