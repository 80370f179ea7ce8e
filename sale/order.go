package sale

import (
	"cmp"
	"context"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
	"github.com/stockade-go/stockade/sale/internal/shards"
)

// Order places an order. The checks run in this order: replay, window and
// pause, limits, stock, balances. A refusal is not stored, so the same ID may
// succeed later.
//
// Repeating an accepted request returns the order's current state, which may
// be Expired, Cancelled or amended. Another request under the same ID is ErrIDConflict.
func (s *Sales) Order(ctx context.Context, sale string, req Request) (order Order, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.order", sale)
	defer op.End(&err)
	err = s.order(ctx, sale, &req, &order)
	if s.onOrder != nil {
		s.reportOrder(sale, order.Replayed, err)
	}
	return order, err
}

func (s *Sales) reportOrder(sale string, replayed bool, err error) {
	switch {
	case s.pool.Remembered(sale) == nil: // A name that is no sale's must not become a metric's label.
	case err != nil:
		s.onOrder(sale, cmp.Or(engine.Code(err), "abandoned"))
	case replayed:
		s.onOrder(sale, "replayed")
	default:
		s.onOrder(sale, "accepted")
	}
}

func (s *Sales) order(ctx context.Context, sale string, req *Request, order *Order) error {
	const optionBytesPerWeight = 128
	if err := checkOrderKey(req.Buyer, req.ID); err != nil {
		return err
	}
	t, err := newTerms(req.Lines, req.Debits, req.Credits)
	if err != nil {
		return err
	} else if t.empty() {
		return engine.Invalidf("the order has no lines, debits or credits")
	}
	options, meta, err := req.options()
	if err != nil {
		return err
	}
	count := len(t.lines)
	s.carts.note(count)
	placing := shard.Request{Action: shard.Order, Buyer: req.Buyer, ID: req.ID, First: t.encode(), Second: options, Lines: int32(count)}
	ans, err := s.do(ctx, sale, &placing, t.weight()+len(options)/optionBytesPerWeight)
	if err != nil {
		return err
	}

	values := ans.Values()
	lines := make([]Line, 2*count) // one allocation serves both lists
	if record := values.Text(); record != "" {
		err = readOrder(req.Buyer, record, ans, order)
	} else { // The script sends no record of a new order that is just what was asked for.
		*order = Order{
			Buyer: req.Buyer, ID: req.ID, State: Sold, Revision: 1, CreatedAt: timeOf(ans.NowMS), Meta: meta,
			Debits: slices.Clone(t.debits), Credits: slices.Clone(t.credits),
		}
		if hold := cmp.Or(req.Hold.Milliseconds(), ans.HoldMS); hold > 0 {
			order.State, order.ExpiresAt = Held, timeOf(ans.NowMS+hold)
		}
		if count > 0 {
			copy(lines, t.lines)
			order.Lines = lines[:count:count]
		}
	}
	// Equal orders in a row are all told the stock after the last of them, so the later ones' units are added back.
	for i, line := range t.lines {
		lines[count+i] = Line{SKU: line.SKU, Quantity: max(values.Int()+int64(ans.Later)*line.Quantity, 0)}
		order.Left = lines[count:]
	}
	return err
}

// do runs a buyer's request on the buyer's shard, and returns a refusal as an error.
func (s *Sales) do(ctx context.Context, sale string, req *shard.Request, weight int) (ans shard.Answer, err error) {
	err = s.with(ctx, sale, func(v *shard.Sale) (err error) {
		on := v.ShardOf(req.Buyer)
		if len(v.Shards) == 1 {
			ans, err = on.Do(ctx, req, weight)
		} else {
			ans, err = doWithShards(ctx, on, *req, weight)
		}
		return err
	})
	if err == nil && ans.Status == shard.Refused {
		err = s.refusalIn(ans)
	}
	return ans, err
}

func doWithShards(ctx context.Context, on *shard.Shard, req shard.Request, weight int) (shard.Answer, error) {
	run := func() (shard.Answer, error) { return on.Do(ctx, &req, weight) }
	if req.Action == shard.Confirm {
		req.Second = "other shards may have stock"
	}
	ans, err := run()
	if err == nil {
		ans, err = shards.WithStock(ctx, on, ans, run)
	}
	if err == nil && req.Action == shard.Confirm && ans.SoldOut() {
		req.Second = "" // The whole sale lacks it, so the late payment is due for a refund.
		return run()
	}
	return ans, err
}

func readOrder(buyer, record string, ans shard.Answer, order *Order) error {
	stored, err := codec.DecodeOrder(buyer, record)
	*order = publicOrder(&stored)
	order.Replayed = ans.Status == shard.Replayed
	return problem.PartlyDone(err)
}
