package wire

import (
	"time"

	"github.com/stockade-go/stockade/sale"
)

// Summary is sale.Sale without its items and limits, and with its durations as text.
type Summary struct {
	Name       string          `json:"name"`
	PerBuyer   int64           `json:"per_buyer,omitempty"`
	Hold       string          `json:"hold,omitempty"`
	MaxHold    string          `json:"max_hold,omitempty"`
	Retain     string          `json:"retain,omitempty"`
	StartsAt   time.Time       `json:"starts_at,omitzero"`
	EndsAt     time.Time       `json:"ends_at,omitzero"`
	Durability sale.Durability `json:"durability"`
	Shards     int             `json:"shards"`
	MaxBacklog int64           `json:"max_backlog,omitempty"`
	Paused     bool            `json:"paused"`
	Totals     sale.Totals     `json:"totals"`
}

// SummaryOf converts s.
func SummaryOf(s sale.Sale) Summary {
	text := func(d time.Duration) string {
		if d == 0 {
			return ""
		}
		return d.String()
	}
	return Summary{
		Name: s.Name, PerBuyer: s.PerBuyer, Hold: text(s.Hold), MaxHold: text(s.MaxHold), Retain: text(s.Retain),
		StartsAt: s.StartsAt, EndsAt: s.EndsAt, Durability: s.Durability, Shards: s.Shards, MaxBacklog: s.MaxBacklog,
		Paused: s.Paused, Totals: s.Totals,
	}
}

// Sale is all of sale.Sale.
type Sale struct {
	Summary
	Items  []sale.Item  `json:"items" doc:"Past 50,000 listed items, only those of the spec."`
	Limits []sale.Limit `json:"limits,omitempty"`
}

// SaleOf converts s.
func SaleOf(s sale.Sale) Sale { return Sale{Summary: SummaryOf(s), Items: s.Items, Limits: s.Limits} }

// Health is sale.Health with its lags in milliseconds and its error as text.
type Health struct {
	Backlog    int64        `json:"backlog" doc:"Events not yet known to be in the ledger."`
	LagMS      int64        `json:"lag_ms" doc:"The age of the oldest of them."`
	Rebuilds   int64        `json:"rebuilds"`
	Rebuilding bool         `json:"rebuilding"`
	Trouble    string       `json:"trouble,omitempty" doc:"Why the sale is halted, or cannot be copied."`
	Hooks      []HookHealth `json:"hooks,omitempty" doc:"Hooks and webhooks. They are left out while the ledger is slow or down."`
}

// HookHealth is how far a hook or a webhook has got in a sale.
type HookHealth struct {
	Name    string `json:"name"`
	Behind  int64  `json:"behind" doc:"Entries of the log that it has yet to get. Each has the events of one batch of calls."`
	LagMS   int64  `json:"lag_ms" doc:"The age of the oldest of them."`
	Failure string `json:"failure,omitempty" doc:"Its last error, until it gets further."`
	EventID string `json:"event_id,omitempty" doc:"The event at fault, if that is known."`
}

// HealthOf converts h.
func HealthOf(h sale.Health) Health {
	converted := Health{Backlog: h.Backlog, LagMS: h.Lag.Milliseconds(), Rebuilds: h.Rebuilds, Rebuilding: h.Rebuilding}
	if h.Err != nil {
		converted.Trouble = h.Err.Error()
	}
	for _, hook := range h.Hooks {
		converted.Hooks = append(converted.Hooks, HookHealth{
			Name: hook.Name, Behind: hook.Behind, LagMS: hook.Lag.Milliseconds(), Failure: hook.Failure, EventID: hook.Event,
		})
	}
	return converted
}
