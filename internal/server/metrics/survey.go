package metrics

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockade-go/stockade/sale"
)

// A survey has three steps, which together must fit in a scrape's 10 seconds.
const (
	stepTimeout    = 2500 * time.Millisecond
	surveyedAtOnce = 64
)

// Survey is every sale at about one moment.
type Survey struct {
	At    time.Time
	Sales []SaleState
	// Err is why the sales could not be listed. Sales then has those known before.
	Err error
}

// SaleState is what could be read of one sale.
type SaleState struct {
	Name string
	// Sale and Health are nil if they could not be read.
	Sale   *sale.Sale
	Health *sale.Health
	// HasAllItems is false for a large sale, which has no Items here.
	HasAllItems bool
	Err         error
}

// Units are the counts of a sale or an item.
type Units struct {
	Stock     int64 `json:"stock"`
	Available int64 `json:"available"`
	Held      int64 `json:"held"`
	Sold      int64 `json:"sold"`
}

// UnitsOf returns those of a whole sale.
func UnitsOf(totals sale.Totals) Units {
	return Units{Stock: totals.Stock, Available: totals.Available, Held: totals.Held, Sold: totals.Sold}
}

// Survey reads every sale. Lag matters most while the ledger is down, and the
// list and the counts need the ledger, so each step goes on if another fails.
func (m *Metrics) Survey(ctx context.Context, sales *sale.Sales, previous Survey) Survey {
	listing, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	names, err := sales.List(listing)
	names = append(names, m.ordered()...)
	if err != nil {
		for _, known := range previous.Sales {
			names = append(names, known.Name)
		}
	}
	slices.Sort(names)
	survey := Survey{Err: err}
	for _, name := range slices.Compact(names) {
		survey.Sales = append(survey.Sales, SaleState{Name: name})
	}

	survey.each(ctx, func(ctx context.Context, state *SaleState) error {
		health, err := sales.Health(ctx, state.Name)
		if err == nil {
			state.Health = &health
		}
		return err
	})
	survey.each(ctx, func(ctx context.Context, state *SaleState) error {
		return state.readCounts(ctx, sales)
	})
	survey.Sales = slices.DeleteFunc(survey.Sales, func(state SaleState) bool {
		deleted := errors.Is(state.Err, sale.ErrUnknownSale)
		if deleted {
			m.traffic.Delete(state.Name)
		}
		return deleted
	})
	survey.At = time.Now()
	return survey
}

// readCounts costs no more for a sale of a million items than for one of a few hundred.
func (state *SaleState) readCounts(ctx context.Context, sales *sale.Sales) error {
	current, err := sales.Summary(ctx, state.Name)
	if err != nil {
		return err
	}
	state.Sale = &current
	if current.Totals.Items > maxLabelledItems {
		return nil
	}
	listed, more, err := ListedItems(ctx, sales, state.Name, "")
	if err == nil && !more {
		current.Items, state.HasAllItems = listed, true
	}
	return err
}

// ListedItems returns the listed ones of the first few hundred items that have a prefix, and whether more follow.
func ListedItems(ctx context.Context, sales *sale.Sales, name, prefix string) (listed []sale.Item, more bool, err error) {
	// Without Delisted, a page would read on past any number of them.
	page, err := sales.Items(ctx, name, sale.ItemQuery{Prefix: prefix, Delisted: true, Page: sale.Page{Limit: 2 * maxLabelledItems}})
	return slices.DeleteFunc(page.Items, func(item sale.Item) bool { return item.Delisted }), page.Next != "", err
}

func (s Survey) each(ctx context.Context, read func(context.Context, *SaleState) error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(surveyedAtOnce)
	for i := range s.Sales {
		group.Go(func() error {
			state := &s.Sales[i]
			state.Err = cmp.Or(state.Err, read(ctx, state))
			return nil
		})
	}
	_ = group.Wait()
}
