package httpapi

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stockade-go/stockade/internal/metrics"
	"github.com/stockade-go/stockade/internal/wire"
)

const maxShownItems = 100

type overviewQuery struct {
	Sale string `json:"sale,omitempty" doc:"The sale to show in detail; the first by default. There is no detail if there is no such sale."`
	SKU  string `json:"sku,omitempty" doc:"Show only items whose SKU contains this, in any case."`
}

type overview struct {
	At      time.Time     `json:"at" doc:"When the counts were read."`
	Sales   []saleSummary `json:"sales"`
	Detail  *saleDetail   `json:"detail,omitempty"`
	Trouble string        `json:"trouble,omitempty" doc:"Why the list of sales may be incomplete."`
}

type saleSummary struct {
	Name    string         `json:"name"`
	Phase   string         `json:"phase" enum:"open,paused,not_started,ended,unknown"`
	Units   *metrics.Units `json:"units,omitempty"`
	Health  *wire.Health   `json:"health,omitempty"`
	Trouble string         `json:"trouble,omitempty" doc:"Why the units or the health are missing."`
}

type saleDetail struct {
	Name      string          `json:"name"`
	Sale      *wire.Sale      `json:"sale,omitempty" doc:"With at most 100 items."`
	MoreItems int             `json:"more_items" doc:"How many more items match."`
	Traffic   metrics.Traffic `json:"traffic" doc:"The orders that this instance answered."`
}

func (s *Server) overview(_ context.Context, _ string, in *overviewQuery) (overview, error) {
	survey := s.latestSurvey()
	view := overview{At: survey.At, Trouble: detailOf(survey.Err)}
	for _, state := range survey.Sales {
		summary := saleSummary{Name: state.Name, Phase: wire.Phase(state.Sale, survey.At), Trouble: detailOf(state.Err)}
		if state.Sale != nil {
			summary.Units = new(metrics.Total(state.Sale.Items...))
		}
		if state.Health != nil {
			summary.Health = new(wire.HealthOf(*state.Health))
		}
		view.Sales = append(view.Sales, summary)
	}
	chosen := slices.IndexFunc(survey.Sales, func(state metrics.SaleState) bool { return in.Sale == "" || state.Name == in.Sale })
	if chosen >= 0 {
		view.Detail = s.detail(survey.Sales[chosen], strings.ToLower(in.SKU))
	}
	return view, nil
}

func (s *Server) detail(state metrics.SaleState, skuPart string) *saleDetail {
	detail := &saleDetail{Name: state.Name, Traffic: s.metrics.Traffic(state.Name)}
	if state.Sale == nil {
		return detail
	}
	detail.Sale = new(wire.SaleOf(*state.Sale))
	detail.Sale.Items = nil
	for _, item := range state.Sale.Items {
		switch {
		case !strings.Contains(strings.ToLower(item.SKU), skuPart):
		case len(detail.Sale.Items) < maxShownItems:
			detail.Sale.Items = append(detail.Sale.Items, item)
		default:
			detail.MoreItems++
		}
	}
	return detail
}
