package httpapi

import (
	"context"

	"github.com/stockade-go/stockade/sale"
)

type eventsQuery struct {
	Cursor string `json:"cursor,omitempty" doc:"The previous page's next."`
	Limit  int    `json:"limit,omitempty" doc:"500 by default, and at most 10,000."`
}

type skipRequest struct {
	EventID string `json:"event_id"`
}

func (s *Server) addEventRoutes() {
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/events", name: "events", role: application,
		summary: "Follow the feed of a sale's committed events",
	}, func(ctx context.Context, name string, in *eventsQuery) (sale.EventPage, error) {
		return s.sales.Events(ctx, name, sale.Page(*in))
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
