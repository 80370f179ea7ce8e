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
	err = s.order(ctx, sale, &req, &order)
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

func (s *Sales) order(ctx context.Context, sale string, req *Request, order *Order) error {
	if err := checkOrderKey(req.Buyer, req.ID); err != nil {
		return err
	}
	terms, err := canonicalTerms(req.Lines, req.Debits, req.Credits)
	if err != nil {
		return err
	}
	count := len(terms.Lines)
	if count == 0 {
		return engine.Invalidf("the order has no lines")
	}
	placing := request{buyer: req.Buyer, id: req.ID, terms: formatTerms(terms), lineCount: int32(count)}

	var ans answer
	err = s.with(ctx, sale, func(v *view) (err error) {
		sh := v.shardOf(req.Buyer)
		how := manner{op: s.ops.order, weight: count + len(terms.Debits) + len(terms.Credits)}
		if sh.varied.Load() {
			how.weight = 2 + 2*how.weight
		}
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
		return err
	}
	if ans.refused() {
		return ans.refusal()
	}

	lines := make([]Line, 2*count) // one allocation serves both lists
	for i, line := range terms.Lines {
		lines[i], lines[count+i] = line, Line{SKU: line.SKU, Quantity: integer(ans.values[1+i]) + ans.later*line.Quantity}
	}
	if ans.text() != "" {
		*order, err = changedOrder(req.Buyer, req.ID, ans)
	} else {
		order.Buyer, order.ID, order.State, order.Revision = req.Buyer, req.ID, Sold, 1
		order.Lines, order.Debits, order.Credits = lines[:count:count], slices.Clone(terms.Debits), slices.Clone(terms.Credits)
		if order.setTimes(ans.nowMS, ans.holdMS); ans.holdMS > 0 {
			order.State = Held
		}
	}
	order.Left = lines[count:]
	return err
}

// changedOrder reads '+' or '=' and a record, or a refusal.
func changedOrder(buyer, id string, ans answer) (Order, error) {
	if ans.refused() {
		return Order{}, ans.refusal()
	}
	order, err := parseOrder(buyer+"\t"+id, ans.text()[1:])
	order.Replayed = ans.text()[0] == '='
	return order, err
}

// change runs an action of lua/change.lua.
func (sh *shard) change(ctx context.Context, action, buyer, id, detail string) (answer, error) {
	// An order's size is not known here, so the weight allows for a few lines.
	return sh.call(ctx, &manner{op: sh.sales.ops.change, weight: 4}, request{args: []string{action, buyer, id, detail}})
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
	switch listed := len(terms.Lines)+len(terms.Debits)+len(terms.Credits) > 0; {
	case listed && refund.All:
		return Order{}, engine.Invalidf("a refund of all cannot also have lines, debits or credits")
	case !listed && !refund.All: // A selection that came out empty does not mean the whole order.
		return Order{}, engine.Invalidf("lines names nothing to refund; to refund all that remains, set all")
	}
	return s.changeOrder(ctx, sale, "refund", refund.Buyer, refund.ID, refund.RefundID+"\t"+flag(refund.Restock)+formatTerms(terms))
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}
