package httpapi

import (
	"cmp"
	"context"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/internal/server/wire"
	"github.com/stockade-go/stockade/sale"
)

type plan struct {
	Changes []sale.Change `json:"changes"`
}

type saleNames struct {
	Sales []string `json:"sales"`
}

type saleHealth struct {
	Status health.Status `json:"status"`
	Phase  health.Phase  `json:"phase" enum:"open,sold_out,not_started,ended,paused,halted,unavailable,empty" doc:"open means that something can be bought."`
	wire.Health
}

type pauseState struct {
	Paused bool `json:"paused"`
}

type deleteQuery struct {
	Force bool `json:"force,omitempty" doc:"Delete even with open holds, or with events that the ledger or a hook lacks."`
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
		pattern: "GET /v1/sales/{sale}/summary", name: "sale_summary", role: application,
		summary: "Read a sale's rules and totals, without its items and limits",
	}, func(ctx context.Context, name string, _ *nothing) (wire.Summary, error) {
		current, err := s.sales.Summary(ctx, name)
		return wire.SummaryOf(current), err
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/spec", name: "get_spec", role: application,
		summary: "Read a sale's spec, which can be edited and applied again",
	}, func(ctx context.Context, name string, _ *nothing) (saleSpec, error) {
		spec, err := s.sales.Spec(ctx, name)
		return specOf(spec), err
	})
	handle(s, route{
		pattern: "GET /v1/sales/{sale}/health", name: "sale_health", role: application,
		summary: "Read a sale's state and its cause, and how it stands with its ledger and its hooks",
	}, func(ctx context.Context, name string, _ *nothing) (saleHealth, error) {
		found, err := health.ReadSale(ctx, s.sales, name)
		if err != nil || found.Health == nil {
			return saleHealth{}, cmp.Or(err, found.Err)
		}
		return saleHealth{Health: wire.HealthOf(*found.Health), Status: found.Status, Phase: found.Phase}, nil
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
		pattern: "POST /v1/sales/{sale}/plan", name: "plan_sale", role: admin, maxBody: maxSaleBody,
		summary: "A dry run: what applying this spec would change",
	}, func(ctx context.Context, name string, in *saleSpec) (plan, error) {
		spec, err := in.spec(name)
		if err != nil {
			return plan{}, err
		}
		changes, err := s.sales.Plan(ctx, spec)
		return plan{Changes: changes}, err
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
