package sale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/core/engine"
	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// Lookup returns an order's current state, or ErrUnknownOrder.
func (s *Sales) Lookup(ctx context.Context, sale, buyer, id string) (order Order, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.lookup", sale)
	defer op.End(&err)
	if err := checkOrderKey(buyer, id); err != nil {
		return Order{}, err
	}
	key := journal.OrderKey{Buyer: buyer, ID: id}
	err = s.with(ctx, sale, func(v *shard.Sale) error {
		stored, nowMS, err := v.ShardOf(buyer).LookUp(ctx, key)
		if stored == nil || err != nil {
			return cmp.Or(err, ErrUnknownOrder)
		}
		order = currentOrder(stored, nowMS)
		return nil
	})
	return order, err
}

// OrderPage is a page of a sale's orders.
type OrderPage struct {
	Orders []Order `json:"orders"`
	// Next is the cursor of the next page. It is empty after the last.
	Next string `json:"next,omitempty"`
}

// OrderQuery selects a page of orders. Buyer and State are optional.
type OrderQuery struct {
	Buyer string
	State State
	Page
}

// inState drops the orders that are in another state than the query's.
func (query OrderQuery) inState(orders []Order) []Order {
	return slices.DeleteFunc(orders, func(o Order) bool { return query.State != "" && o.State != query.State })
}

// Orders pages through a sale's orders, shard by shard. With a ledger they come
// from it, oldest first. Without, they come as from ScanOrders.
func (s *Sales) Orders(ctx context.Context, sale string, page Page) (OrderPage, error) {
	return s.FindOrders(ctx, sale, OrderQuery{Page: page})
}

// FindOrders is Orders for those of one buyer, or in one state, or both. It reads no
// others, except that a RedisOnly sale has no index of states, and scans for one as ScanOrders does.
func (s *Sales) FindOrders(ctx context.Context, sale string, query OrderQuery) (result OrderPage, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.orders", sale)
	defer op.End(&err)
	limit, err := query.limit()
	if query.Buyer != "" {
		err = cmp.Or(err, checkName("the buyer", query.Buyer))
	}
	if query.State != "" && !codec.IsState(string(query.State)) {
		err = cmp.Or(err, engine.Invalidf("state is %.40q; it must be %s, %s, %s, %s, %s, %s or %s",
			query.State, Held, Sold, Cancelled, Expired, RefundDue, Refunded, Repaid))
	}
	if err != nil {
		return result, err
	}
	err = s.with(ctx, sale, func(v *shard.Sale) (err error) {
		source := fromLedger
		if !v.HasLedger() && query.Buyer != "" {
			source = fromBuyersList
		} else if !v.HasLedger() {
			source = fromScan
		}
		result, err = pageOrders(ctx, v, source, query, limit)
		return err
	})
	return result, err
}

// ScanOrders pages through the orders that Redis has, even in a halted sale or without the sale's ledger.
// They come in no particular order, and a page may pass its limit by a few. An order that is there throughout
// comes once. If Redis restarts or fails over meanwhile, the next page is stockade.ErrInvalid: start again.
func (s *Sales) ScanOrders(ctx context.Context, sale string, page Page) (result OrderPage, err error) {
	ctx, op := s.pool.Engine.Begin(ctx, "sale.scan_orders", sale)
	defer op.End(&err)
	limit, err := page.limit()
	if err != nil {
		return result, err
	}
	scan := func(v *shard.Sale) (err error) {
		result, err = pageOrders(ctx, v, fromScan, OrderQuery{Page: page}, limit)
		return err
	}
	if err = s.with(ctx, sale, scan); errors.Is(err, ErrWrongLedger) {
		if stored, storedErr := s.pool.Stored(ctx, sale); storedErr == nil {
			err = scan(stored)
		}
	}
	return result, err
}

// orderCursor is a place in one shard's orders.
type orderCursor struct {
	source rune
	sale   int64
	shard  int
	place  shard.ScanPlace
}

const orderCursorFormat = "%c%d-%d-%d"

func (c orderCursor) String() string {
	text := fmt.Sprintf(orderCursorFormat, c.source, c.sale, c.shard, c.place.Cursor)
	if c.place.Source != "" {
		text += "-" + c.place.Source
	}
	return text
}

func pageOrders(ctx context.Context, v *shard.Sale, source orderSource, query OrderQuery, limit int) (OrderPage, error) {
	at, end := orderCursor{source: source.letter, sale: v.ID}, len(v.Shards)
	if query.Buyer != "" {
		at.shard = v.ShardOf(query.Buyer).Index
		end = at.shard + 1
	}
	if first := at.shard; query.Cursor != "" {
		var ignored orderCursor
		_, _ = fmt.Sscanf(query.Cursor, orderCursorFormat+"-%s", &ignored.source, &ignored.sale, &at.shard, &at.place.Cursor, &at.place.Source)
		if at.String() != query.Cursor || at.shard < first || at.shard >= end {
			return OrderPage{}, badCursor(query.Cursor)
		}
	}
	result := OrderPage{Orders: []Order{}}
	for at.shard < end && len(result.Orders) < limit {
		orders, next, err := source.read(ctx, v.Shards[at.shard], query, at.place, limit-len(result.Orders))
		if err != nil {
			return OrderPage{}, err
		}
		result.Orders = append(result.Orders, query.inState(orders)...)
		if at.place = next; next.Cursor == 0 {
			at.shard++
		}
	}
	if at.shard < end {
		result.Next = at.String()
	}
	return result, nil
}
