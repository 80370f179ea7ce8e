package sale

import (
	"context"
	"fmt"
	"slices"

	"github.com/stockade-go/stockade/internal/engine"
	"github.com/stockade-go/stockade/internal/journal"
)

// Lookup returns an order's current state, or ErrUnknownOrder.
func (s *Sales) Lookup(ctx context.Context, sale, buyer, id string) (order Order, err error) {
	if err := checkOrderKey(buyer, id); err != nil {
		return Order{}, err
	}
	err = s.with(ctx, sale, func(v *view) error {
		order, err = v.shardOf(buyer).lookup(ctx, buyer, id)
		return err
	})
	return order, err
}

func (sh *shard) lookup(ctx context.Context, buyer, id string) (Order, error) {
	key := journal.OrderKey{Buyer: buyer, ID: id}
	found, nowMS, err := sh.findOrders(ctx, asDurable, []journal.OrderKey{key})
	if err != nil {
		return Order{}, err
	}
	order, exists := found[key]
	if !exists {
		return Order{}, ErrUnknownOrder
	}
	order.showExpiry(nowMS)
	return order, nil
}

// showExpiry makes an overdue hold read as it will once it is swept.
func (o *Order) showExpiry(nowMS int64) {
	if o.State == Held && milliseconds(o.ExpiresAt) <= nowMS {
		o.State = Expired
		o.Revision++
	}
}

func (o *Order) key() journal.OrderKey { return journal.OrderKey{Buyer: o.Buyer, ID: o.ID} }

// findOrders returns those of the orders that Redis has, as they are stored.
func (sh *shard) findOrders(ctx context.Context, trust trust, keys []journal.OrderKey) (found map[journal.OrderKey]Order, nowMS int64, err error) {
	found = make(map[journal.OrderKey]Order, len(keys))
	for chunk := range slices.Chunk(keys, surveyChunk) {
		fields := make([]string, 0, 2*len(chunk))
		for _, key := range chunk {
			fields = append(fields, key.Buyer, key.Buyer+"\t"+key.ID)
		}
		ans, err := sh.read(ctx, trust, fields...)
		if err != nil {
			return nil, 0, err
		}
		nowMS = ans.nowMS
		for i, value := range ans.values {
			if text(value) == "" {
				continue
			}
			order, err := parseOrder(fields[i], text(value))
			if err != nil {
				return nil, 0, engine.Unavailable(err)
			}
			if order.ID == chunk[i/2].ID {
				found[order.key()] = order
			}
		}
	}
	return found, nowMS, nil
}

// OrderPage is a page of a sale's orders.
type OrderPage struct {
	Orders []Order `json:"orders"`
	// Next is the cursor of the next page. It is empty after the last.
	Next string `json:"next,omitempty"`
}

// Orders pages through a sale's orders, shard by shard. With a ledger they come
// from it, oldest first. Without, they come as from ScanOrders.
func (s *Sales) Orders(ctx context.Context, sale string, page Page) (OrderPage, error) {
	return s.pageOrders(ctx, sale, page, false)
}

// ScanOrders pages through the orders that Redis has, even in a halted sale. They
// come in no particular order, and a page may pass its limit by a few. An order
// that exists throughout the scan comes once.
func (s *Sales) ScanOrders(ctx context.Context, sale string, page Page) (OrderPage, error) {
	return s.pageOrders(ctx, sale, page, true)
}

// orderCursor is a place in one shard's orders: a position in the ledger, or a cursor of HSCAN.
type orderCursor struct {
	source rune // l for the ledger, s for a scan
	sale   int64
	shard  int
	place  uint64
}

const orderCursorFormat = "%c%d-%d-%d"

func (c orderCursor) String() string {
	return fmt.Sprintf(orderCursorFormat, c.source, c.sale, c.shard, c.place)
}

func (s *Sales) pageOrders(ctx context.Context, sale string, page Page, scan bool) (result OrderPage, err error) {
	limit, err := page.limit()
	if err != nil {
		return result, err
	}
	err = s.with(ctx, sale, func(v *view) error {
		at := orderCursor{source: 'l', sale: v.ID}
		if scan || v.durability == RedisOnly {
			at.source = 's'
		}
		if page.Cursor != "" {
			var ignored orderCursor
			_, _ = fmt.Sscanf(page.Cursor, orderCursorFormat, &ignored.source, &ignored.sale, &at.shard, &at.place)
			if at.String() != page.Cursor || at.shard < 0 || at.shard >= len(v.shards) {
				return badCursor(page.Cursor)
			}
		}
		result = OrderPage{Orders: []Order{}}
		for at.shard < len(v.shards) && len(result.Orders) < limit {
			read := v.shards[at.shard].ledgerOrders
			if at.source == 's' {
				read = v.shards[at.shard].scanOrders
			}
			orders, next, err := read(ctx, at.place, limit-len(result.Orders))
			if err != nil {
				return err
			}
			result.Orders = append(result.Orders, orders...)
			if at.place = next; next == 0 {
				at.shard++
			}
		}
		if at.shard < len(v.shards) {
			result.Next = at.String()
		}
		return nil
	})
	return result, err
}

// ledgerOrders returns orders after a place, and the next place, which is 0 at the end.
func (sh *shard) ledgerOrders(ctx context.Context, after uint64, limit int) ([]Order, uint64, error) {
	if after == 0 {
		if err := sh.catchUp(ctx); err != nil {
			return nil, 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	orders, last, err := sh.sales.store.Orders(ctx, sh.inLedger(), int64(after), limit)
	if err != nil {
		return nil, 0, ledgerError(err)
	}
	if len(orders) < limit {
		last = 0
	}
	return orders, uint64(last), nil
}

// catchUp brings the ledger up to date before it is read.
func (sh *shard) catchUp(ctx context.Context) error {
	if _, err := sh.readSwept(ctx, atOnce); err != nil {
		return err
	}
	return sh.copier.drainFully(ctx)
}

// scanOrders is like ledgerOrders, for Redis.
func (sh *shard) scanOrders(ctx context.Context, cursor uint64, limit int) ([]Order, uint64, error) {
	orders, next, nowMS, err := sh.scanStored(ctx, cursor, limit)
	for i := range orders {
		orders[i].showExpiry(nowMS)
	}
	return orders, next, err
}

func (sh *shard) scanStored(ctx context.Context, cursor uint64, limit int) (orders []Order, next uint64, nowMS int64, err error) {
	ans, err := sh.manage(ctx, atOnce, "scan", fmt.Sprint(cursor), decimal(min(limit, surveyChunk)))
	if err != nil {
		return nil, 0, 0, err
	}
	orders = make([]Order, 0, len(ans.values)/2)
	for pair := range slices.Chunk(ans.values[1:], 2) {
		order, err := parseOrder(text(pair[0]), text(pair[1]))
		if err != nil {
			return nil, 0, 0, engine.Unavailable(err)
		}
		orders = append(orders, order)
	}
	return orders, uint64(number(ans.text())), ans.nowMS, nil
}
