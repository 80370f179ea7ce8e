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
	Name   string
	Sale   *sale.Sale   // nil if it could not be read
	Health *sale.Health // the same
	Err    error
}

// Units adds up a sale's items.
type Units struct {
	Stock     int64 `json:"stock"`
	Available int64 `json:"available"`
	Held      int64 `json:"held"`
	Sold      int64 `json:"sold"`
}

// Total returns the sum of the items' counts.
func Total(items ...sale.Item) (total Units) {
	for _, item := range items {
		total.Stock += item.Stock
		total.Available += item.Available
		total.Held += item.Held
		total.Sold += item.Sold
	}
	return total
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
		current, err := sales.Get(ctx, state.Name)
		if err == nil {
			state.Sale = &current
		}
		return err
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
