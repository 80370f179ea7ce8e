package httpapi

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/server/metrics"
	"github.com/stockade-go/stockade/internal/server/wire"
)

const (
	defaultShownItems = 100
	maxShownItems     = 500
	inTrouble         = "trouble"
)

type overviewQuery struct {
	Search    string `json:"search,omitempty" doc:"List only sales whose name contains this, in any case, with an exact match first."`
	Only      string `json:"only,omitempty" doc:"List only sales in this phase or, with trouble, those whose state is not ok."`
	Limit     int    `json:"limit,omitempty" doc:"The most sales to list; all by default."`
	Sale      string `json:"sale,omitempty" doc:"The sale to show in detail; the first by default. There is no detail if there is no such sale."`
	SKU       string `json:"sku,omitempty" doc:"Search its items likewise; in a large sale, for those whose SKU starts with this."`
	ItemLimit int    `json:"item_limit,omitempty" doc:"The most items to show: 100 by default, and at most 500."`
}

type overview struct {
	At             time.Time     `json:"at" doc:"When the listed sales were read."`
	Status         health.Status `json:"status" doc:"How the server stands."`
	Sales          []saleSummary `json:"sales"`
	Matches        int           `json:"matches" doc:"How many sales would be listed without a limit."`
	Total          int           `json:"total" doc:"How many there are."`
	SalesInTrouble int           `json:"sales_in_trouble" doc:"How many of all are degraded or down."`
	SalesDown      int           `json:"sales_down"`
	Detail         *saleDetail   `json:"detail,omitempty"`
	Trouble        string        `json:"trouble,omitempty" doc:"Why the list of sales may be incomplete."`
}

// Standing is exported only because an embedded struct must be, to be described in OpenAPI.
type Standing struct {
	Name   string        `json:"name"`
	Phase  health.Phase  `json:"phase" enum:"open,sold_out,not_started,ended,paused,halted,unavailable,empty"`
	Status health.Status `json:"status"`
	Stale  bool          `json:"stale" doc:"The sale could not be read this time, so any figures are old."`
	Health *wire.Health  `json:"health,omitempty"`
}

type saleSummary struct {
	Standing
	Units   *metrics.Units `json:"units,omitempty"`
	Trouble string         `json:"trouble,omitempty" doc:"Why the units or the health are missing or old."`
}

type saleDetail struct {
	Standing
	At        time.Time       `json:"at,omitzero" doc:"When the sale's totals were read."`
	Sale      *shownSale      `json:"sale,omitempty"`
	MoreItems int             `json:"more_items" doc:"How many more items match. With by_prefix and a sku, there may be more still."`
	ByPrefix  bool            `json:"by_prefix,omitempty" doc:"The sale is too large to search, so sku is taken as a prefix."`
	Trouble   string          `json:"trouble,omitempty" doc:"Why the items are missing."`
	Traffic   metrics.Traffic `json:"traffic" doc:"The orders that this instance answered."`
}

type shownSale struct {
	wire.Summary
	Items []shownItem `json:"items"`
}

func (in *overviewQuery) check() error {
	switch {
	case in.Limit < 0:
		return badField("limit", "is %d; it cannot be negative", in.Limit)
	case in.ItemLimit < 0 || in.ItemLimit > maxShownItems:
		return badField("item_limit", "is %d; it must be from 1 to %d", in.ItemLimit, maxShownItems)
	case in.Only != "" && in.Only != inTrouble && !slices.Contains(salePhases, health.Phase(in.Only)):
		return badField("only", "is %.40q; it must be trouble or one of %v", in.Only, salePhases)
	}
	return nil
}

var salePhases = []health.Phase{
	health.PhaseOpen, health.PhaseSoldOut, health.PhaseNotStarted, health.PhaseEnded,
	health.PhasePaused, health.PhaseHalted, health.PhaseUnavailable, health.PhaseEmpty,
}

func (in *overviewQuery) admits(s health.Sale) bool {
	if in.Only == inTrouble {
		return s.Status.State != health.OK
	}
	return in.Only == "" || s.Phase == health.Phase(in.Only)
}

func (s *Server) overview(ctx context.Context, _ string, in *overviewQuery) (overview, error) {
	if err := in.check(); err != nil {
		return overview{}, err
	}
	survey := s.glance.Survey()
	view := overview{At: survey.At, Status: survey.Status, Total: len(survey.Sales), Trouble: detailOf(survey.Err)}

	chosen, exists := s.chosenSale(ctx, survey, in.Sale)
	if exists {
		view.Detail = s.detail(ctx, chosen, in.SKU, cmp.Or(in.ItemLimit, defaultShownItems))
	}
	var admitted []health.Sale
	for _, state := range survey.Sales {
		if exists && state.Name == chosen.Name {
			state = chosen
		}
		if state.Status.State != health.OK {
			view.SalesInTrouble++
		}
		if state.Status.State == health.Down {
			view.SalesDown++
		}
		if in.admits(state) {
			admitted = append(admitted, state)
		}
	}
	matching := search(admitted, in.Search, func(s health.Sale) string { return s.Name })
	view.Matches = len(matching)
	for _, state := range matching[:min(view.Matches, cmp.Or(in.Limit, view.Matches))] {
		summary := saleSummary{Standing: standingOf(state), Trouble: detailOf(state.Err)}
		if state.Sale != nil {
			summary.Units = new(metrics.UnitsOf(state.Sale.Totals))
		}
		view.Sales = append(view.Sales, summary)
	}
	return view, nil
}

// chosenSale reads a sale now, since the survey of a large shop is seconds old. Failing that, it has the survey's figures.
func (s *Server) chosenSale(ctx context.Context, survey health.Survey, name string) (chosen health.Sale, exists bool) {
	if name == "" && len(survey.Sales) > 0 {
		name = survey.Sales[0].Name
	}
	surveyed, _ := survey.Find(name)
	chosen, err := health.ReadSale(ctx, s.sales, name)
	if chosen.Sale == nil {
		chosen.Sale, chosen.ReadAt = surveyed.Sale, surveyed.ReadAt
	}
	return chosen, name != "" && err == nil
}

func standingOf(state health.Sale) Standing {
	standing := Standing{Name: state.Name, Phase: state.Phase, Status: state.Status, Stale: state.Stale}
	if state.Health != nil {
		standing.Health = new(wire.HealthOf(*state.Health))
	}
	return standing
}

func (s *Server) detail(ctx context.Context, state health.Sale, sku string, limit int) *saleDetail {
	detail := &saleDetail{Standing: standingOf(state), At: state.ReadAt, Traffic: s.metrics.Traffic(state.Name)}
	if state.Sale == nil {
		return detail
	}
	detail.Sale, detail.ByPrefix = &shownSale{Summary: wire.SummaryOf(*state.Sale)}, !state.HasAllItems
	if state.Stale {
		detail.Trouble = "the sale cannot be read now"
		return detail
	}
	var err error
	detail.Sale.Items, detail.MoreItems, err = s.searchItems(ctx, state, sku, limit)
	detail.Trouble = detailOf(err)
	return detail
}
