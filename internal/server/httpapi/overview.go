package httpapi

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/server/metrics"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/sale"
)

const (
	maxShownItems = 100
	itemsTimeout  = 2 * time.Second
)

type overviewQuery struct {
	Sale string `json:"sale,omitempty" doc:"The sale to show in detail; the first by default. There is no detail if there is no such sale."`
	SKU  string `json:"sku,omitempty" doc:"Show only items whose SKU contains this, in any case; in a large sale, whose SKU starts with it."`
}

type overview struct {
	At      time.Time     `json:"at" doc:"When the counts were read."`
	Status  health.Status `json:"status" doc:"How the server stands."`
	Sales   []saleSummary `json:"sales"`
	Detail  *saleDetail   `json:"detail,omitempty"`
	Trouble string        `json:"trouble,omitempty" doc:"Why the list of sales may be incomplete."`
}

type saleSummary struct {
	Name    string         `json:"name"`
	Phase   health.Phase   `json:"phase" enum:"open,sold_out,not_started,ended,paused,halted,unavailable,empty"`
	Status  health.Status  `json:"status"`
	Units   *metrics.Units `json:"units,omitempty"`
	Health  *wire.Health   `json:"health,omitempty"`
	Trouble string         `json:"trouble,omitempty" doc:"Why the units or the health are missing."`
}

type saleDetail struct {
	Name      string          `json:"name"`
	Sale      *wire.Sale      `json:"sale,omitempty" doc:"With at most 100 items."`
	MoreItems int             `json:"more_items" doc:"How many more items match. With by_prefix and a sku, there may be more still."`
	ByPrefix  bool            `json:"by_prefix,omitempty" doc:"The sale is too large to search, so sku is taken as a prefix."`
	Trouble   string          `json:"trouble,omitempty" doc:"Why the items are missing."`
	Traffic   metrics.Traffic `json:"traffic" doc:"The orders that this instance answered."`
}

func (s *Server) overview(ctx context.Context, _ string, in *overviewQuery) (overview, error) {
	survey := s.health.Survey()
	view := overview{At: survey.At, Status: survey.Status, Trouble: detailOf(survey.Err)}
	for _, state := range survey.Sales {
		summary := saleSummary{Name: state.Name, Phase: state.Phase, Status: state.Status, Trouble: detailOf(state.Err)}
		if state.Sale != nil {
			summary.Units = new(metrics.UnitsOf(state.Sale.Totals))
		}
		if state.Health != nil {
			summary.Health = new(wire.HealthOf(*state.Health))
		}
		view.Sales = append(view.Sales, summary)
	}
	chosen := slices.IndexFunc(survey.Sales, func(state health.Sale) bool { return in.Sale == "" || state.Name == in.Sale })
	if chosen >= 0 {
		view.Detail = s.detail(ctx, survey.Sales[chosen], in.SKU)
	}
	return view, nil
}

func (s *Server) detail(ctx context.Context, state health.Sale, filter string) *saleDetail {
	detail := &saleDetail{Name: state.Name, Traffic: s.metrics.Traffic(state.Name)}
	if state.Sale == nil {
		return detail
	}
	var matching []sale.Item
	if state.HasAllItems {
		matching = slices.DeleteFunc(slices.Clone(state.Sale.Items), func(item sale.Item) bool {
			return !strings.Contains(strings.ToLower(item.SKU), strings.ToLower(filter))
		})
	} else {
		ctx, cancel := context.WithTimeout(ctx, itemsTimeout)
		defer cancel()
		// Without Delisted, a page would read on past any number of them.
		page, err := s.sales.Items(ctx, state.Name, sale.ItemQuery{Prefix: filter, Delisted: true, Page: sale.Page{Limit: 4 * maxShownItems}})
		matching = slices.DeleteFunc(page.Items, func(item sale.Item) bool { return item.Delisted })
		detail.ByPrefix, detail.Trouble = true, detailOf(err)
	}
	detail.Sale = new(wire.SaleOf(*state.Sale))
	detail.Sale.Items = matching[:min(len(matching), maxShownItems)]
	matches := len(matching)
	if filter == "" {
		matches = max(matches, int(state.Sale.Totals.Items))
	}
	detail.MoreItems = matches - len(detail.Sale.Items)
	return detail
}
