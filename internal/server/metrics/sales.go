package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockade-go/stockade/internal/server/health"
	"github.com/stockade-go/stockade/sale"
)

var descriptions []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc(name, help, labels, nil)
	descriptions = append(descriptions, desc)
	return desc
}

var (
	healthDesc   = describe("stockade_health", "Always 1. The labels say how the process stands, and why.", "state", "cause")
	redisUpDesc  = describe("stockade_redis_up", "1 if every primary takes writes.")
	ledgerUpDesc = describe("stockade_ledger_up", "1 if the ledger takes writes.")

	ordersDesc     = describe("stockade_orders_total", "Orders answered by this process, by outcome.", "sale", "outcome")
	saleHealthDesc = describe("stockade_sale_health", "Always 1. The labels say how the sale stands, and why.", "sale", "state", "cause")
	phaseDesc      = describe("stockade_sale_phase", "Always 1. The phase is open if something can be bought.", "sale", "phase")
	upDesc         = describe("stockade_sale_up", "1 if the sale can take orders, and nothing stops its ledger.", "sale")
	pausedDesc     = describe("stockade_sale_paused", "1 while the sale is paused.", "sale")
	saleUnitsDesc  = describe("stockade_sale_units", "A sale's available, held and sold units.", "sale", "state")
	itemUnitsDesc  = describe("stockade_item_units", "An item's available, held and sold units.", "sale", "sku", "state")
	lagDesc        = describe("stockade_ledger_lag_seconds", "Age of the oldest event that is not yet in the ledger.", "sale")
	backlogDesc    = describe("stockade_ledger_backlog_events", "Events that are not yet in the ledger.", "sale")
	rebuildsDesc   = describe("stockade_sale_rebuilds_total", "Times that a shard was rebuilt from the ledger.", "sale")
	rebuildingDesc = describe("stockade_sale_rebuilding", "1 while a shard is being rebuilt.", "sale")

	hookLagDesc     = describe("stockade_hook_lag_seconds", "Age of the oldest event that a hook or webhook has yet to get.", "sale", "hook")
	hookBehindDesc  = describe("stockade_hook_behind_entries", "Log entries that a hook or webhook has yet to get.", "sale", "hook")
	hookFailingDesc = describe("stockade_hook_failing", "1 from a hook's or webhook's failure until it gets further.", "sale", "hook")
)

// samples takes the series of one scrape.
type samples chan<- prometheus.Metric

func (out samples) counter(desc *prometheus.Desc, value int64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
}

func (out samples) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (out samples) units(desc *prometheus.Desc, u Units, labels ...string) {
	out.gauge(desc, float64(u.Available), append(labels, "available")...)
	out.gauge(desc, float64(u.Held), append(labels, "held")...)
	out.gauge(desc, float64(u.Sold), append(labels, "sold")...)
}

func (out samples) survey(survey health.Survey) {
	out.gauge(healthDesc, 1, string(survey.Status.State), string(survey.Status.Cause))
	out.gauge(redisUpDesc, oneIf(survey.Stores.Redis.State == health.OK))
	if ledger := survey.Stores.Ledger; ledger != nil {
		out.gauge(ledgerUpDesc, oneIf(ledger.State == health.OK))
	}
	for _, s := range survey.Sales {
		out.gauge(saleHealthDesc, 1, s.Name, string(s.Status.State), string(s.Status.Cause))
		out.gauge(phaseDesc, 1, s.Name, string(s.Phase))
		out.gauge(upDesc, oneIf(isUp(s.Status)), s.Name)
		if s.Health != nil {
			out.health(s.Name, *s.Health)
		}
		if !s.Stale {
			out.counts(*s.Sale)
		}
	}
}

// isUp is false also for a write-behind sale that sells without its ledger.
func isUp(status health.Status) bool {
	uncopied := status.Cause == health.LedgerDown || status.Cause == health.LedgerUnwritable || status.Cause == health.CannotCopy
	return status.State != health.Down && !uncopied
}

func (out samples) health(name string, h sale.Health) {
	out.gauge(lagDesc, h.Lag.Seconds(), name)
	out.gauge(backlogDesc, float64(h.Backlog), name)
	out.gauge(rebuildingDesc, oneIf(h.Rebuilding), name)
	out.counter(rebuildsDesc, h.Rebuilds, name)
	for _, hook := range h.Hooks {
		out.gauge(hookLagDesc, hook.Lag.Seconds(), name, hook.Name)
		out.gauge(hookBehindDesc, float64(hook.Behind), name, hook.Name)
		out.gauge(hookFailingDesc, oneIf(hook.Failure != ""), name, hook.Name)
	}
}

func (out samples) counts(s sale.Sale) {
	out.gauge(pausedDesc, oneIf(s.Paused), s.Name)
	out.units(saleUnitsDesc, UnitsOf(s.Totals), s.Name)
	for _, item := range s.Items {
		out.units(itemUnitsDesc, Units{Available: item.Available, Held: item.Held, Sold: item.Sold}, s.Name, item.SKU)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// Units are the counts of a sale or an item.
type Units struct {
	Stock     int64 `json:"stock"`
	Available int64 `json:"available"`
	Held      int64 `json:"held"`
	Sold      int64 `json:"sold"`
}

// UnitsOf returns those of a whole sale.
func UnitsOf(totals sale.Totals) Units {
	return Units{Stock: totals.Stock, Available: totals.Available, Held: totals.Held, Sold: totals.Sold}
}
