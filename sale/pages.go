package sale

import (
	"context"

	"github.com/stockade-go/stockade/internal/journal"
)

// eachPage visits the pages that next returns, up to the first short one. No query may hang for ever.
func eachPage[T any](ctx context.Context, next func(context.Context) ([]T, error), visit func([]T) error) error {
	for {
		queryCtx, cancel := context.WithTimeout(ctx, commitTimeout)
		page, err := next(queryCtx)
		cancel()
		if err != nil {
			return ledgerError(err)
		}
		if len(page) > 0 {
			if err := visit(page); err != nil {
				return err
			}
		}
		if len(page) < ledgerPage {
			return nil
		}
	}
}

func (sh *shard) eachField(ctx context.Context, visit func(journal.Field)) error {
	after := ""
	return eachPage(ctx, func(ctx context.Context) ([]journal.Field, error) {
		return sh.sales.store.Fields(ctx, sh.inLedger(), after, ledgerPage)
	}, func(page []journal.Field) error {
		for _, field := range page {
			visit(field)
			after = field.Name
		}
		return nil
	})
}

func (sh *shard) eachBalancePage(ctx context.Context, visit func([]journal.Balance) error) error {
	var after journal.Balance
	return eachPage(ctx, func(ctx context.Context) ([]journal.Balance, error) {
		return sh.sales.store.Balances(ctx, sh.inLedger(), after, ledgerPage)
	}, func(page []journal.Balance) error {
		after = page[len(page)-1]
		return visit(page)
	})
}

func (sh *shard) eachOrderPage(ctx context.Context, visit func([]Order) error) error {
	var after int64
	return eachPage(ctx, func(ctx context.Context) (page []Order, err error) {
		page, after, err = sh.sales.store.Orders(ctx, sh.inLedger(), after, ledgerPage)
		return page, err
	}, visit)
}
