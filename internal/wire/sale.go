package wire

import (
	"time"

	"github.com/stockade-go/stockade/sale"
)

// Sale is sale.Sale with its duration as text.
type Sale struct {
	Name       string          `json:"name"`
	Items      []sale.Item     `json:"items"`
	PerBuyer   int64           `json:"per_buyer,omitempty"`
	Hold       string          `json:"hold,omitempty"`
	StartsAt   time.Time       `json:"starts_at,omitzero"`
	EndsAt     time.Time       `json:"ends_at,omitzero"`
	Durability sale.Durability `json:"durability"`
	Shards     int             `json:"shards"`
	MaxBacklog int64           `json:"max_backlog,omitempty"`
	Paused     bool            `json:"paused"`
}

// SaleOf converts s.
func SaleOf(s sale.Sale) Sale {
	converted := Sale{
		Name: s.Name, Items: s.Items, PerBuyer: s.PerBuyer, StartsAt: s.StartsAt, EndsAt: s.EndsAt,
		Durability: s.Durability, Shards: s.Shards, MaxBacklog: s.MaxBacklog, Paused: s.Paused,
	}
	if s.Hold > 0 {
		converted.Hold = s.Hold.String()
	}
	return converted
}

// Health is sale.Health with its lag in milliseconds and its error as text.
type Health struct {
	Backlog    int64  `json:"backlog" doc:"Events not yet known to be in the ledger."`
	LagMS      int64  `json:"lag_ms" doc:"The age of the oldest of them."`
	Rebuilds   int64  `json:"rebuilds"`
	Rebuilding bool   `json:"rebuilding"`
	Trouble    string `json:"trouble,omitempty" doc:"Why the sale is halted, or cannot be copied."`
}

// HealthOf converts h.
func HealthOf(h sale.Health) Health {
	converted := Health{Backlog: h.Backlog, LagMS: h.Lag.Milliseconds(), Rebuilds: h.Rebuilds, Rebuilding: h.Rebuilding}
	if h.Err != nil {
		converted.Trouble = h.Err.Error()
	}
	return converted
}

// Phase is for display: orders go by Redis's clock.
func Phase(current *sale.Sale, now time.Time) string {
	switch {
	case current == nil:
		return "unknown"
	case current.Paused:
		return "paused"
	case now.Before(current.StartsAt):
		return "not_started"
	case !current.EndsAt.IsZero() && !now.Before(current.EndsAt):
		return "ended"
	}
	return "open"
}
