package httpapi

import (
	"context"
	"time"

	"github.com/stockade-go/stockade/sale"
)

type eventsQuery struct {
	Cursor string           `json:"cursor,omitempty" doc:"The previous page's next."`
	Limit  int              `json:"limit,omitempty" doc:"500 by default, and at most 10,000."`
	Kinds  []sale.EventKind `json:"kind,omitempty" doc:"Only this kind. Repeat it for several."`
	Wait   duration         `json:"wait,omitempty" doc:"How long to wait for an event if there is none yet, such as 30s."`
}

func (in *eventsQuery) requestedWait() duration { return in.Wait }

func (in *eventsQuery) query() sale.EventQuery {
	return sale.EventQuery{Kinds: in.Kinds, Wait: time.Duration(in.Wait), Page: sale.Page{Cursor: in.Cursor, Limit: in.Limit}}
}

type skipRequest struct {
	EventID string `json:"event_id"`
}

func (s *Server) addEventRoutes() {
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/events", name: "events", role: application,
		summary: "Follow the feed of a sale's committed events",
	}, func(ctx context.Context, name string, in *eventsQuery) (sale.EventPage, error) {
		return s.sales.FindEvents(ctx, name, in.query())
	})
	handle(s, route{
		pattern: "GET /v1/events", name: "all_events", role: application,
		summary: "Follow one feed of all sales' committed events",
	}, func(ctx context.Context, _ string, in *eventsQuery) (sale.EventPage, error) {
		return s.sales.AllEvents(ctx, in.query())
	})
	handle(s, route{
		pattern: "POST /v1/hooks/{hook}/skip", name: "skip_event", role: admin, logged: true,
		summary: "Have a hook or a webhook pass over an event that it can never take",
	}, func(ctx context.Context, hook string, in *skipRequest) (nothing, error) {
		return nothing{}, s.sales.SkipEvent(ctx, hook, in.EventID)
	})
	handle(s, route{
		pattern: "DELETE /v1/hooks/{hook}", name: "remove_hook", role: admin, logged: true,
		summary: "Forget a hook or a webhook that no process has any more",
	}, func(ctx context.Context, hook string, _ *nothing) (nothing, error) {
		return nothing{}, s.sales.RemoveHook(ctx, hook)
	})
}
