// Package salejson is a sale's JSON form, which the HTTP API and the CLI share.
package salejson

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

// From converts s.
func From(s sale.Sale) Sale {
	converted := Sale{
		Name: s.Name, Items: s.Items, PerBuyer: s.PerBuyer, StartsAt: s.StartsAt, EndsAt: s.EndsAt,
		Durability: s.Durability, Shards: s.Shards, MaxBacklog: s.MaxBacklog, Paused: s.Paused,
	}
	if s.Hold > 0 {
		converted.Hold = s.Hold.String()
	}
	return converted
}
