package httpapi

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/stockade-go/stockade/sale"
)

type saleSpec struct {
	Name       string          `json:"name,omitempty" doc:"If given, it must be the path's."`
	Items      []itemSpec      `json:"items"`
	PerBuyer   int64           `json:"per_buyer,omitempty" doc:"The most units for one buyer, across all items."`
	Limits     []sale.Limit    `json:"limits,omitempty"`
	Hold       duration        `json:"hold,omitempty" example:"15m" doc:"How long an order awaits its confirm. With none it is sold at once."`
	MaxHold    duration        `json:"max_hold,omitempty" example:"1h" doc:"The longest hold that an order may ask for, or be extended to."`
	Retain     duration        `json:"retain,omitempty" example:"24h" doc:"How long a settled order of a committed sale stays in Redis; 24h by default."`
	StartsAt   time.Time       `json:"starts_at,omitzero"`
	EndsAt     time.Time       `json:"ends_at,omitzero"`
	Durability sale.Durability `json:"durability,omitempty" enum:"committed,write-behind,redis-only" doc:"committed by default. Fixed when the sale is created."`
	Shards     int             `json:"shards,omitempty" doc:"1 by default. Fixed when the sale is created."`
	MaxBacklog int64           `json:"max_backlog,omitempty" doc:"Events of a shard that may await the ledger."`
}

type itemSpec struct {
	SKU      string      `json:"sku"`
	Stock    *int64      `json:"stock" nullable:"false" doc:"Restocks and counts are added to this."`
	PerBuyer int64       `json:"per_buyer,omitempty"`
	StartsAt time.Time   `json:"starts_at,omitzero"`
	EndsAt   time.Time   `json:"ends_at,omitzero"`
	Uses     []sale.Line `json:"uses,omitempty" doc:"The items that each unit also takes."`
}

// Dropping the unknown fields of an answer until it passes would declare the restocks a second time.
const countsAreNoSpec = "a sale's counts are no spec, as their stock includes restocks: start from GET /v1/sales/{sale}/spec"

// isCountInSpec reports whether a spec or one of its items came with a field that only answers have.
func isCountInSpec(in reflect.Type, field string) bool {
	isSpec := in == reflect.TypeFor[saleSpec]() || in == reflect.TypeFor[itemSpec]()
	return isSpec && slices.Contains([]string{"available", "held", "sold", "short", "restocked", "totals", "paused"}, field)
}

func (in *saleSpec) spec(name string) (spec sale.Spec, err error) {
	if in.Name != "" && in.Name != name {
		return spec, badField("name", "is %.200q, but the path names %.200q", in.Name, name)
	}
	spec = sale.Spec{
		Name: name, PerBuyer: in.PerBuyer, Limits: in.Limits, StartsAt: in.StartsAt, EndsAt: in.EndsAt,
		Hold: time.Duration(in.Hold), MaxHold: time.Duration(in.MaxHold), Retain: time.Duration(in.Retain),
		Durability: in.Durability, Shards: in.Shards, MaxBacklog: in.MaxBacklog,
	}
	spec.Items, err = declaredItems(in.Items)
	return spec, err
}

func declaredItems(given []itemSpec) ([]sale.ItemSpec, error) {
	items := make([]sale.ItemSpec, len(given))
	for i, item := range given {
		if item.Stock == nil {
			return nil, badField(fmt.Sprintf("items[%d].stock", i), "is missing")
		}
		items[i] = sale.ItemSpec{
			SKU: item.SKU, Stock: *item.Stock, PerBuyer: item.PerBuyer, StartsAt: item.StartsAt, EndsAt: item.EndsAt, Uses: item.Uses,
		}
	}
	return items, nil
}

func specOf(spec sale.Spec) saleSpec {
	out := saleSpec{
		Name: spec.Name, PerBuyer: spec.PerBuyer, Limits: spec.Limits, StartsAt: spec.StartsAt, EndsAt: spec.EndsAt,
		Hold: duration(spec.Hold), MaxHold: duration(spec.MaxHold), Retain: duration(spec.Retain),
		Durability: spec.Durability, Shards: spec.Shards, MaxBacklog: spec.MaxBacklog,
	}
	for _, item := range spec.Items {
		out.Items = append(out.Items, itemSpec{
			SKU: item.SKU, Stock: &item.Stock, PerBuyer: item.PerBuyer, StartsAt: item.StartsAt, EndsAt: item.EndsAt, Uses: item.Uses,
		})
	}
	return out
}
