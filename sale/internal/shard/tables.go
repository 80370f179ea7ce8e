package shard

import (
	"context"

	"github.com/stockade-go/stockade/internal/core/journal"
	"github.com/stockade-go/stockade/sale/internal/problem"
)

// tablePage is how many rows are read at a time.
const tablePage = 4096

// eachPage visits the pages that next returns, up to the first short one. No query may hang for ever.
func eachPage[T any](ctx context.Context, next func(ctx context.Context, last *T) ([]T, error), visit func([]T) error) error {
	for last := (*T)(nil); ; {
		queryCtx, cancel := context.WithTimeout(ctx, LongQuery)
		page, err := next(queryCtx, last)
		cancel()
		if err != nil || len(page) == 0 {
			return problem.Ledger(err)
		}
		last = new(page[len(page)-1])
		if err := visit(page); err != nil || len(page) < tablePage {
			return err
		}
	}
}

// EachOrderPage visits the ledger's orders that a query selects. It sets the Limit.
func (s *Shard) EachOrderPage(ctx context.Context, query journal.OrderQuery, visit func([]journal.Order) error) error {
	query.Limit = tablePage
	return eachPage(ctx, func(ctx context.Context, _ *journal.Order) (page []journal.Order, err error) {
		page, query.After, err = s.pool.Store.Orders(ctx, s.InLedger(), query)
		return page, err
	}, visit)
}

// EachItemPage visits the ledger's items.
func (s *Shard) EachItemPage(ctx context.Context, visit func([]journal.Item) error) error {
	return eachPage(ctx, func(ctx context.Context, last *journal.Item) ([]journal.Item, error) {
		from := ""
		if last != nil {
			from = SKUAfter(last.SKU)
		}
		return s.pool.Store.Items(ctx, s.InLedger(), from, tablePage)
	}, visit)
}

// SKUAfter returns text that sorts after a SKU and before any later one, since none has a control character.
func SKUAfter(sku string) string { return sku + "\x01" }

// EachBalancePage visits the ledger's balances.
func (s *Shard) EachBalancePage(ctx context.Context, visit func([]journal.Balance) error) error {
	return eachPage(ctx, func(ctx context.Context, last *journal.Balance) ([]journal.Balance, error) {
		if last == nil {
			last = &journal.Balance{}
		}
		return s.pool.Store.Balances(ctx, s.InLedger(), *last, tablePage)
	}, visit)
}

// EachRecordPage visits the ledger's records, but for the receipts of entries up to retired.
func (s *Shard) EachRecordPage(ctx context.Context, retired int64, visit func([]journal.Record) error) error {
	return eachPage(ctx, func(ctx context.Context, last *journal.Record) ([]journal.Record, error) {
		if last == nil {
			last = &journal.Record{}
		}
		return s.pool.Store.Records(ctx, s.InLedger(), last.Name, retired, tablePage)
	}, visit)
}

// Entries returns up to limit committed entries after a sequence number.
func (s *Shard) Entries(ctx context.Context, after int64, limit int) ([]journal.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, LongQuery)
	defer cancel()
	entries, err := s.pool.Log.Entries(ctx, s.InLedger(), after, limit)
	return entries, problem.Ledger(err)
}
