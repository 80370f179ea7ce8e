package sale

import (
	"context"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/codec"
	"github.com/stockade-go/stockade/sale/internal/problem"
	"github.com/stockade-go/stockade/sale/internal/shard"
)

// orderSource is where pages of orders come from.
type orderSource struct {
	letter rune // starts its cursors
	// read returns a shard's orders after a place, and the next place, which is zero at the end.
	read func(ctx context.Context, s *shard.Shard, query OrderQuery, at shard.ScanPlace, limit int) ([]Order, shard.ScanPlace, error)
}

var (
	fromLedger     = orderSource{'l', readLedgerOrders}
	fromScan       = orderSource{'s', readScannedOrders}
	fromBuyersList = orderSource{'b', readListedOrders}
)

func currentOrders(stored []journal.Order, nowMS int64) []Order {
	orders := make([]Order, len(stored))
	for i := range stored {
		orders[i] = currentOrder(&stored[i], nowMS)
	}
	return orders
}

func readLedgerOrders(ctx context.Context, s *shard.Shard, query OrderQuery, at shard.ScanPlace, limit int) ([]Order, shard.ScanPlace, error) {
	if at.Cursor == 0 {
		if err := s.CatchUp(ctx); err != nil {
			return nil, at, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, shard.LongQuery)
	defer cancel()
	stored, last, err := s.Sale.Pool.Store.Orders(ctx, s.InLedger(),
		journal.OrderQuery{After: int64(at.Cursor), Limit: limit, Buyer: query.Buyer, State: string(query.State)})
	if len(stored) < limit {
		last = 0
	}
	return currentOrders(stored, 0), shard.ScanPlace{Cursor: uint64(last)}, problem.Ledger(err)
}

func readScannedOrders(ctx context.Context, s *shard.Shard, query OrderQuery, at shard.ScanPlace, limit int) ([]Order, shard.ScanPlace, error) {
	step := limit
	if query.State != "" {
		step = shard.MaxFields // most of them may be passed over
	}
	for {
		page, err := s.Scan(ctx, at, codec.OrderPattern, step)
		if err != nil {
			return nil, at, err
		}
		stored, err := shard.DecodeOrders(page.Pairs)
		orders := query.inState(currentOrders(stored, page.NowMS))
		if err != nil || len(orders) <= limit || step <= limit {
			return orders, page.Next, err
		}
		// A scan cannot stop within a step, so one that found too many is taken again, shorter.
		step = max(limit, step*limit/len(orders)/2)
	}
}

// readListedOrders reads a buyer's first order, and then the list of the later ones. A place counts
// the pages of that list in its upper half, and in its lower the orders that have been read of the next.
func readListedOrders(ctx context.Context, s *shard.Shard, query OrderQuery, at shard.ScanPlace, limit int) ([]Order, shard.ScanPlace, error) {
	const half = 32
	pagesRead, skip := int(at.Cursor>>half), int(uint32(at.Cursor))
	ans, err := s.Read(ctx, shard.Durable, query.Buyer, codec.PrefixOrderList+query.Buyer, codec.OrderListPageField(query.Buyer, pagesRead+1))
	if err != nil {
		return nil, at, err
	}
	values := ans.Values()
	first := values.Text()
	fullPages, ids, err := codec.DecodeOrderList(values.Text())
	if pagesRead < fullPages {
		ids = codec.DecodeOrderListPage(values.Text())
	}
	if pagesRead == 0 && first != "" && err == nil {
		var order journal.Order
		order, err = codec.DecodeOrder(query.Buyer, first)
		ids = append([]string{order.ID}, ids...)
	}
	if err != nil {
		return nil, at, problem.Damaged(err)
	}

	var next shard.ScanPlace
	if ids = ids[min(skip, len(ids)):]; len(ids) > limit {
		ids, next.Cursor = ids[:limit], at.Cursor+uint64(limit)
	} else if pagesRead < fullPages {
		next.Cursor = uint64(pagesRead+1) << half
	}
	keys := make([]journal.OrderKey, len(ids))
	for i, id := range ids {
		keys[i] = journal.OrderKey{Buyer: query.Buyer, ID: id}
	}
	found, outcome, err := s.FindOrders(ctx, shard.Durable, keys)
	if err != nil {
		return nil, next, err
	}
	var stored []journal.Order
	for _, key := range keys {
		if order, exists := found[key]; exists {
			stored = append(stored, order)
		}
	}
	return currentOrders(stored, outcome.NowMS), next, nil
}
