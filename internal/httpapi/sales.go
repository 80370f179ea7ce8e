package httpapi

import (
	"context"
	"fmt"
	"time"

	"github.com/stockade-go/stockade/internal/wire"
	"github.com/stockade-go/stockade/sale"
)

type saleSpec struct {
	Name       string          `json:"name,omitempty" doc:"If given, it must be the path's."`
	Items      []itemSpec      `json:"items"`
	PerBuyer   int64           `json:"per_buyer,omitempty" doc:"The most units for one buyer, across all items."`
	Hold       duration        `json:"hold,omitempty" example:"15m" doc:"How long an order awaits its confirm. With none it is sold at once."`
	StartsAt   time.Time       `json:"starts_at,omitzero"`
	EndsAt     time.Time       `json:"ends_at,omitzero"`
	Durability sale.Durability `json:"durability,omitempty" enum:"committed,write-behind,redis-only" doc:"committed by default. Fixed when the sale is created."`
	Shards     int             `json:"shards,omitempty" doc:"1 by default. Fixed when the sale is created."`
	MaxBacklog int64           `json:"max_backlog,omitempty" doc:"Events of a shard that may await the ledger."`
}

type itemSpec struct {
	SKU      string    `json:"sku"`
	Stock    *int64    `json:"stock" nullable:"false" doc:"Restocks are added to this."`
	PerBuyer int64     `json:"per_buyer,omitempty"`
	StartsAt time.Time `json:"starts_at,omitzero"`
	EndsAt   time.Time `json:"ends_at,omitzero"`
}

func (in *saleSpec) spec(name string) (sale.Spec, error) {
	spec := sale.Spec{
		Name: name, PerBuyer: in.PerBuyer, Hold: time.Duration(in.Hold), StartsAt: in.StartsAt, EndsAt: in.EndsAt,
		Durability: in.Durability, Shards: in.Shards, MaxBacklog: in.MaxBacklog,
	}
	if in.Name != "" && in.Name != name {
		return spec, badField("name", "is %.200q, but the path names %.200q", in.Name, name)
	}
	for i, item := range in.Items {
		if item.Stock == nil {
			return spec, badField(fmt.Sprintf("items[%d].stock", i), "is missing")
		}
		spec.Items = append(spec.Items, sale.ItemSpec{
			SKU: item.SKU, Stock: *item.Stock, PerBuyer: item.PerBuyer, StartsAt: item.StartsAt, EndsAt: item.EndsAt,
		})
	}
	return spec, nil
}

type saleNames struct {
	Sales []string `json:"sales"`
}

type pauseState struct {
	Paused bool `json:"paused"`
}

type deleteQuery struct {
	Force bool `json:"force,omitempty" doc:"Delete even what the ledger does not have yet."`
}

type rebuildRequest struct {
	DryRun     bool `json:"dry_run,omitempty"`
	AcceptLoss bool `json:"accept_loss,omitempty" doc:"Rebuild a halted sale too, erasing what only Redis has."`
}

func (s *Server) addSaleRoutes() {
	handle(s, route{
		pattern: "GET /v1/sales", name: "list_sales", role: application,
		summary: "List the sales' names",
	}, func(ctx context.Context, _ string, _ *nothing) (saleNames, error) {
		names, err := s.sales.List(ctx)
		return saleNames{Sales: names}, err
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}", name: "get_sale", role: application,
		summary: "Read a sale's rules and counts",
	}, func(ctx context.Context, name string, _ *nothing) (wire.Sale, error) {
		current, err := s.sales.Get(ctx, name)
		return wire.SaleOf(current), err
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/health", name: "sale_health", role: application,
		summary: "Read how a sale stands with its ledger",
	}, func(ctx context.Context, name string, _ *nothing) (wire.Health, error) {
		health, err := s.sales.Health(ctx, name)
		return wire.HealthOf(health), err
	})
	handle(s, route{
		pattern: "PUT /v1/sales/{sale}", name: "apply_sale", role: admin, logged: true, maxBody: maxSaleBody,
		summary: "Create a sale, or change it. Repeating it changes nothing",
	}, func(ctx context.Context, name string, in *saleSpec) (wire.Sale, error) {
		spec, err := in.spec(name)
		if err != nil {
			return wire.Sale{}, err
		}
		applied, err := s.sales.Apply(ctx, spec)
		return wire.SaleOf(applied), err
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/pause", name: "pause", role: admin, logged: true,
		summary: "Refuse new orders. Confirms, cancels and refunds go on",
	}, func(ctx context.Context, name string, _ *nothing) (pauseState, error) {
		return pauseState{Paused: true}, s.sales.Pause(ctx, name)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/resume", name: "resume", role: admin, logged: true,
		summary: "Take orders again",
	}, func(ctx context.Context, name string, _ *nothing) (pauseState, error) {
		return pauseState{Paused: false}, s.sales.Resume(ctx, name)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/restock", name: "restock", role: admin, logged: true,
		summary: "Add to an item's stock, or take available units off sale",
	}, func(ctx context.Context, name string, in *sale.Restock) (sale.Restocked, error) {
		return s.sales.Restock(ctx, name, *in)
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/audit", name: "audit", role: admin, timeout: jobTimeout,
		summary: "Check that the counts, the orders and the ledger agree",
	}, func(ctx context.Context, name string, _ *nothing) (sale.Audit, error) {
		return s.sales.Audit(ctx, name, sale.AuditOptions{})
	})
	handle(s, route{
		pattern: "POST /v1/sales/{sale}/rebuild", name: "rebuild", role: admin, logged: true, timeout: jobTimeout,
		summary: "Replace a sale's data in Redis with the ledger's",
	}, func(ctx context.Context, name string, in *rebuildRequest) (sale.Rebuilt, error) {
		return s.sales.Rebuild(ctx, name, sale.RebuildOptions{DryRun: in.DryRun, AcceptLoss: in.AcceptLoss})
	})
	handle(s, route{
		pattern: "DELETE /v1/sales/{sale}", name: "delete_sale", role: admin, logged: true, timeout: jobTimeout,
		summary: "Remove a sale from Redis. The ledger keeps its rows",
	}, func(ctx context.Context, name string, in *deleteQuery) (nothing, error) {
		return nothing{}, s.sales.Delete(ctx, name, sale.DeleteOptions{Force: in.Force})
	})
}
